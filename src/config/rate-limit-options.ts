import * as v from 'valibot';
import { SHORT_NAME } from '../headers/wire.js';
import { QUOTA_ALGORITHMS } from '../policy/quota.js';
import type { Store } from '../stores/store.js';
import { callback, milliseconds, modeOption, oneOf, options, wholeNumber } from './schema.js';

/** No timer waits for a window, so it may be longer than a timer can be. */
const MAX_WINDOW_MS = 366 * 24 * 60 * 60 * 1000;
const MAX_LIMIT = 1e12;

const NAME = 'up to 64 letters, digits and any of _.:/@-';

const store = v.custom<Store>(
  (value) => typeof (value as Partial<Store> | null)?.limiter === 'function',
  'a store, such as memoryStore()',
);

export const rateLimitSchema = options({
  limit: wholeNumber(1, MAX_LIMIT),
  windowMs: milliseconds(1, MAX_WINDOW_MS),
  algorithm: v.optional(oneOf(QUOTA_ALGORITHMS), 'token-bucket'),
  name: v.optional(v.pipe(v.string(NAME), v.regex(SHORT_NAME, NAME)), 'default'),
  key: v.optional(callback<(request: unknown) => unknown>()),
  store: v.optional(store),
  mode: modeOption,
});
