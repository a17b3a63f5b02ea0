import * as v from 'valibot';
import { SHORT_NAME } from '../headers/wire.js';
import { QUOTA_ALGORITHMS, type QuotaAlgorithm } from '../policy/quota.js';
import { callback, flag, milliseconds, modeOption, oneOf, options, wholeNumber } from './schema.js';
import { storeOption } from './store-option.js';

/** No timer waits for a window, so it may be longer than a timer can be. */
export const MAX_WINDOW_MS = 366 * 24 * 60 * 60 * 1000;
export const MAX_LIMIT = 1e12;

const NAME = 'up to 64 letters, digits and any of _.:/@-';

type OfRequest = (request: unknown) => unknown;

/** The options that are plain data, and so can also stand in a file. */
export const quotaEntries = {
  name: v.optional(v.pipe(v.string(NAME), v.regex(SHORT_NAME, NAME))),
  algorithm: v.optional(oneOf(QUOTA_ALGORITHMS), 'token-bucket'),
  limit: wholeNumber(1, MAX_LIMIT),
  windowMs: v.optional(milliseconds(1, MAX_WINDOW_MS)),
  cost: v.optional(wholeNumber(1, MAX_LIMIT), 1),
  abandonedMs: v.optional(milliseconds(0), 10_000),
  standardHeaders: v.optional(flag, true),
  legacyHeaders: v.optional(flag, false),
  whenStoreFails: v.optional(oneOf(['local', 'allow', 'refuse']), 'local'),
};

type Shape = { algorithm: QuotaAlgorithm; windowMs?: number | undefined };

export function windowFitsAlgorithm<Input extends Shape>(): v.GenericValidation<Input> {
  return v.rawCheck<Input>(({ dataset, addIssue }) => {
    if (!dataset.typed) return;
    const input = dataset.value;
    const windowless = input.algorithm === 'concurrency';
    if (windowless === (input.windowMs === undefined)) return;
    addIssue({
      message: windowless ? "left out: 'concurrency' has no window" : 'given',
      path: [{ type: 'object', origin: 'value', input, key: 'windowMs', value: input.windowMs }],
    });
  });
}

const perRequest = v.union(
  [quotaEntries.limit, callback<OfRequest>()],
  `a whole number from 1 to ${MAX_LIMIT}, or a function`,
);

const entries = options({
  ...quotaEntries,
  limit: perRequest,
  cost: v.optional(perRequest, 1),
  key: v.optional(callback<OfRequest>()),
  skip: v.optional(callback<OfRequest>()),
  refund: v.optional(callback<(request: unknown, response: unknown) => unknown>()),
  store: v.optional(storeOption('limiter')),
  mode: modeOption,
});

export type RateLimitSettings = v.InferOutput<typeof entries>;

export const rateLimitSchema = v.pipe(
  entries,
  windowFitsAlgorithm<RateLimitSettings>(),
  v.forward(
    v.check(
      ({ cost, limit }) => typeof cost === 'function' || typeof limit === 'function' || cost <= limit,
      'no more than the limit',
    ),
    ['cost'],
  ),
  v.forward(
    v.check(({ algorithm, refund }) => algorithm !== 'concurrency' || !refund, 'left out: a slot always comes back'),
    ['refund'],
  ),
);
