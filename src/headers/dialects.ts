import type { AttemptClass } from '../policy/vocabulary.js';

/** A path into a JSON body. An array along the way stands for each of its items. */
export type BodyPath = readonly string[];

export interface BodyRule {
  readonly statuses: readonly number[];
  readonly paths: readonly BodyPath[];
  /** Matched against the value at any of the paths, as text. */
  readonly value: RegExp;
  readonly class: AttemptClass;
  /** The documented wait, for when nothing else in the response names one. */
  readonly waitMs?: number;
}

interface Dialects {
  readonly statuses: Readonly<Record<number, AttemptClass>>;
  readonly statusesWithHint: Readonly<Record<number, AttemptClass>>;
  readonly shouldRetry: readonly string[];
  readonly waitHeaders: readonly { readonly name: string; readonly unitMs: number }[];
  readonly resetNames: readonly { readonly word: string; readonly unitMs: number }[];
  readonly quotaKeys: { readonly remaining: readonly string[]; readonly reset: readonly string[] };
  readonly bodyWaits: readonly { readonly path: BodyPath; readonly unitMs: number }[];
  readonly bodyRules: readonly BodyRule[];
}

/** Everything that we know of how servers say "not now". In each list, the first entry that applies wins. */
export const DIALECTS: Dialects = {
  // A failed status that is not here is terminal. 520 to 524 are Cloudflare's; its 525 and 526 are broken TLS.
  statuses: {
    408: 'transient',
    425: 'transient',
    429: 'throttled',
    500: 'transient',
    502: 'transient',
    503: 'overloaded',
    504: 'transient',
    520: 'transient',
    521: 'transient',
    522: 'transient',
    523: 'transient',
    524: 'transient',
    529: 'overloaded',
  },
  // Terminal, unless the response names a wait: GitHub's rate limits, and RFC 9110 section 15.5.14.
  statusesWithHint: { 403: 'throttled', 413: 'transient' },
  shouldRetry: ['x-should-retry', 'stripe-should-retry'],
  waitHeaders: [
    { name: 'retry-after-ms', unitMs: 1 },
    { name: 'x-ms-retry-after-ms', unitMs: 1 },
    { name: 'retry-after', unitMs: 1000 },
    { name: 'x-retry-after', unitMs: 1000 },
    { name: 'x-ratelimit-retry-after', unitMs: 1000 },
    { name: 'x-rate-limit-retry-after', unitMs: 1000 },
  ],
  // A header with "limit" and "remaining" in its name has its reset in the one with this word for "remaining".
  resetNames: [
    { word: 'reset-after', unitMs: 1000 },
    { word: 'reset-ms', unitMs: 1 },
    { word: 'reset', unitMs: 1000 },
    { word: 'resettime', unitMs: 1000 },
  ],
  // Keys of a structured RateLimit field: draft 12, drafts 8 to 11, draft 7, and Zendesk's.
  quotaKeys: { remaining: ['a', 'r', 'remaining'], reset: ['t', 'reset', 'resets', 'w'] },
  bodyWaits: [
    { path: ['retry_after_ms'], unitMs: 1 }, // Matrix
    { path: ['retry_after'], unitMs: 1000 }, // Discord, Cloudflare
    { path: ['retryAfter'], unitMs: 1000 },
    { path: ['error', 'retry_after'], unitMs: 1000 },
    { path: ['parameters', 'retry_after'], unitMs: 1000 }, // Telegram
    { path: ['error', 'details', 'retryDelay'], unitMs: 1000 }, // google.rpc.RetryInfo
  ],
  bodyRules: [
    {
      // OpenAI and Anthropic: the account is out of money, which no wait mends.
      statuses: [429],
      paths: [['error', 'code'], ['error', 'type'], ['error', 'details', 'error_code'], ['code']],
      value: /^(?:insufficient_quota|billing_hard_limit_reached|billing_not_active|enforced_spend_limit_reached)$/,
      class: 'terminal',
    },
    {
      // Google
      statuses: [403],
      paths: [
        ['error', 'errors', 'reason'],
        ['error', 'details', 'reason'],
      ],
      value: /^(?:rateLimitExceeded|userRateLimitExceeded|RATE_LIMIT_EXCEEDED)$/,
      class: 'throttled',
    },
    {
      // GitHub, which gives this limit no code.
      statuses: [403, 429],
      paths: [['message']],
      value: /\bsecondary rate limit|\babuse detection/i,
      class: 'throttled',
      waitMs: 60_000,
    },
  ],
};
