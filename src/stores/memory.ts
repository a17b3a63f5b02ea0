import * as v from 'valibot';
import { options, resolveOptions, wholeNumber } from '../config/schema.js';
import { DEFAULT_MAX_KEYS, memoryLimiter } from './memory-limiter.js';
import { type Limiter, quotaName, type Store } from './store.js';

export interface MemoryStoreOptions {
  /** Keys remembered for each policy. Past it, those that have used least are forgotten first. @default 100_000 */
  readonly maxKeys?: number;
}

const schema = options({ maxKeys: v.optional(wholeNumber(1), DEFAULT_MAX_KEYS) });

/** State that lives in this process: each replica then grants the whole quota. */
export function memoryStore(input: MemoryStoreOptions = {}): Store {
  const { maxKeys } = resolveOptions('memoryStore()', schema, input);
  const limiters = new Map<string, Limiter>();
  return {
    limiter(quota) {
      const limiter = limiters.get(quotaName(quota)) ?? memoryLimiter(quota, maxKeys);
      limiters.set(quotaName(quota), limiter);
      return limiter;
    },
  };
}
