import * as v from 'valibot';
import { SHORT_NAME } from '../headers/wire.js';
import { type Backoff, JITTERS } from '../policy/backoff.js';
import type { BudgetRules } from '../policy/budget.js';
import type { Rate } from '../policy/pacing/stated-rate.js';
import { PRIORITIES, type Priority } from '../policy/vocabulary.js';
import type { RetryWrites } from '../policy/write-safety.js';
import type { Store } from '../stores/store.js';
import {
  callback,
  flag,
  type ModeOption,
  milliseconds,
  modeOption,
  numberIn,
  oneOf,
  options,
  wholeNumber,
} from './schema.js';
import { storeOption } from './store-option.js';

/** Options that a client, a destination or one call may set. The nearest wins. */
export interface CallOptions {
  /**
   * Time for the whole call: attempts, waits and queues. A stream's ends at the response headers.
   * @default 30_000, or 120_000 for bulk calls; never less than a longer attempt timeout that you set
   */
  readonly deadlineMs?: number;
  /** Longest wait for response headers, or silence during a buffered transfer. @default 10_000 */
  readonly attemptTimeoutMs?: number;
  /** Longest wait for DNS, TCP and TLS together. @default 3_050 */
  readonly connectTimeoutMs?: number;
  /** Attempts in all, counting the first; 1 turns retries off. @default 4, or 10 while waiting for a quota */
  readonly maxAttempts?: number;
  /** `'throttled'`: this API's 429 means "did not run". `true`: it also honours Idempotency-Key. @default false */
  readonly retryWrites?: RetryWrites;
}

/** What a call may pass in got's `context`. */
export interface CallContext extends CallOptions {
  /** @default that of the request being served, else 'interactive' */
  readonly priority?: Priority;
}

/** What `partition` is shown of a request. */
export interface PartitionRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  /** got's `context`. */
  readonly context: Readonly<Record<string, unknown>>;
}

/** Names the quota that a request draws on, or returns undefined to go by its credentials. */
export type Partition = (request: PartitionRequest) => string | undefined;

/** Options that a client or a destination may set. */
export interface DestinationOptions extends CallOptions {
  /** @default { jitter: 'decorrelated', baseMs: 50, capMs: 20_000 } */
  readonly backoff?: Partial<Backoff>;
  /** Retries allowed, per destination. @default { initial: 10, cap: 50, perSuccess: 0.1 } */
  readonly budget?: boolean | Partial<BudgetRules>;
  /** The most calls that may wait for routes to recover; 0 turns parking off. @default 10_000, or 0 with no budget */
  readonly maxParked?: number;
  /** The most requests in flight at once, for each partition. The rest wait their turn. @default learned */
  readonly maxConcurrent?: number;
  /** The most requests in any window, for each partition. The rest wait their turn. @default learned */
  readonly rate?: Rate;
  /** False paces by stated limits alone: not by RateLimit fields or refusals, and bulk work starts at once. @default true */
  readonly pacing?: boolean;
  /** The most calls that may wait their turn in a partition, of bulk work and of the rest apart. @default 10_000 */
  readonly maxQueued?: number;
  /** Whose quota a request draws on; false for one quota. @default its Authorization, Cookie and X-Api-Key */
  readonly partition?: Partition | false;
  /** False sends no Stormbrake-* header or baggage, and no Idempotency-Key of ours unless retryWrites is true. @default true */
  readonly headers?: boolean;
  /** `'quoted'` is the IETF draft's form; most APIs expect a bare UUID. @default 'bare' */
  readonly idempotencyKeyFormat?: 'bare' | 'quoted';
}

export interface NamedDestination extends DestinationOptions {
  /** The origins that share this name, and so one budget. @default the entry's key, which must then be an origin */
  readonly origin?: string | readonly string[];
}

export interface ClientSettings extends DestinationOptions {
  /** This service's name, sent as Stormbrake-Caller so that servers can tell who is retrying. */
  readonly caller?: string;
  /** Overrides by origin, such as 'https://api.github.com', or by a name with an `origin`. */
  readonly destinations?: Readonly<Record<string, NamedDestination>>;
  /** `'shadow'` records what would be held back and lets it pass. A function is asked at each call. @default 'enforce' */
  readonly mode?: ModeOption;
  /** Once it aborts, every wait ends and no retry is made. Attempts in flight finish. */
  readonly shutdown?: AbortSignal;
  /** Shares each destination's retry budget and `rate` with every client on the same store. @default none */
  readonly store?: Store;
}

const callEntries = {
  deadlineMs: v.optional(milliseconds()),
  attemptTimeoutMs: v.optional(milliseconds()),
  connectTimeoutMs: v.optional(milliseconds()),
  maxAttempts: v.optional(wholeNumber(1)),
  retryWrites: v.optional(v.union([flag, v.literal('throttled')], "true, false or 'throttled'")),
};

/** Loose, because got's `context` also carries the application's own values. */
export const callContextSchema = v.object({ ...callEntries, priority: v.optional(oneOf(PRIORITIES)) });

const backoff = options({
  jitter: v.optional(oneOf(JITTERS)),
  baseMs: v.optional(milliseconds()),
  capMs: v.optional(milliseconds()),
});

const budgetRules = options({
  initial: v.optional(numberIn(0, 1e6)),
  cap: v.optional(numberIn(0, 1e6)),
  perSuccess: v.optional(numberIn(0, 1)),
});

const destinationEntries = {
  ...callEntries,
  backoff: v.optional(backoff),
  budget: v.optional(v.lazy((value) => (typeof value === 'boolean' ? flag : budgetRules))),
  maxParked: v.optional(wholeNumber(0, 1_000_000)),
  maxConcurrent: v.optional(wholeNumber(1)),
  rate: v.optional(options({ limit: wholeNumber(1), windowMs: milliseconds() })),
  pacing: v.optional(flag),
  maxQueued: v.optional(wholeNumber(0, 1_000_000)),
  partition: v.optional(v.union([v.literal(false), callback<Partition>()], 'a function or false')),
  headers: v.optional(flag),
  idempotencyKeyFormat: v.optional(oneOf(['bare', 'quoted'])),
};

const AN_ORIGIN = "an origin with no path, such as 'https://api.example.com'";
const origin = v.pipe(
  v.string(AN_ORIGIN),
  v.check((text) => /^https?:\/\/[^/?#@*]+\/?$/i.test(text) && URL.canParse(text), AN_ORIGIN),
  v.transform((text) => new URL(text).origin),
);

export const isOrigin = (text: string): boolean => v.is(origin, text);

const A_SHORT_NAME = 'up to 64 letters, digits and . _ - : / @';

export const clientEntries = {
  ...destinationEntries,
  caller: v.optional(v.pipe(v.string(A_SHORT_NAME), v.regex(SHORT_NAME, A_SHORT_NAME))),
  destinations: v.optional(
    v.record(
      v.string(),
      options({
        ...destinationEntries,
        origin: v.optional(v.lazy((value) => (Array.isArray(value) ? v.array(origin) : origin))),
      }),
      'an object of destinations',
    ),
  ),
  mode: modeOption,
};

export function clientSchema<Classify, OnExhausted>() {
  return options({
    ...clientEntries,
    shutdown: v.optional(v.instance(AbortSignal, 'an AbortSignal')),
    store: v.optional(storeOption('budget')),
    classify: v.optional(callback<Classify>()),
    onExhausted: v.optional(callback<OnExhausted>()),
  });
}
