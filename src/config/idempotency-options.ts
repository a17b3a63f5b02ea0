import * as v from 'valibot';
import { MAX_WINDOW_MS } from './rate-limit-options.js';
import { callback, flag, milliseconds, oneOf, options, wholeNumber } from './schema.js';
import { storeOption } from './store-option.js';

type OfRequest = (request: unknown) => unknown;

const HOUR_MS = 60 * 60 * 1000;

const entries = v.pipe(
  options({
    scope: callback<OfRequest>(),
    required: v.optional(flag, false),
    store: v.optional(storeOption('records')),
    ttlMs: v.optional(milliseconds(100, MAX_WINDOW_MS)),
    leaseMs: v.optional(milliseconds(100)),
    abandonedMs: v.optional(milliseconds(0), 300_000),
    maxAnswerBytes: v.optional(wholeNumber(0, 64 * 2 ** 20), 2 ** 20),
    fingerprint: v.optional(callback<OfRequest>()),
    release: v.optional(callback<(request: unknown, response: unknown) => unknown>()),
    whenUnknown: v.optional(oneOf(['refuse', 'run']), 'refuse'),
  }),
  // A day of records would fill the default store at six writes a second, and it lasts only until a restart anyway.
  v.transform((given) => ({ ...given, ttlMs: given.ttlMs ?? (given.store ? 24 * HOUR_MS : HOUR_MS) })),
  v.transform((given) => ({ ...given, leaseMs: given.leaseMs ?? Math.min(10_000, given.ttlMs) })),
);

export type IdempotencySettings = v.InferOutput<typeof entries>;

export const idempotencySchema = v.pipe(
  entries,
  v.forward(
    v.check(({ leaseMs, ttlMs }) => leaseMs <= ttlMs, 'no more than "ttlMs"'),
    ['leaseMs'],
  ),
);
