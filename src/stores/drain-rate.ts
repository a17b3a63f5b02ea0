import { countFallback, storeFallbacks } from '../telemetry/store-metrics.js';
import { memoryLimiter } from './memory-limiter.js';
import type { Limiter, Store, StoredQuota } from './store.js';

/**
 * A token bucket that every process on `store` drains together, keyed by destination. Its `take` never rejects: while
 * the store fails, this process has a bucket of its own.
 */
export function drainRate(store: Store, windowMs: number): Pick<Limiter, 'take'> {
  // No rateLimit() can be named so, and the two must not share counts.
  const quota: StoredQuota = { id: '(drain)', algorithm: 'token-bucket', windowMs };
  const shared = store.limiter(quota);
  let local: Limiter | undefined;
  storeFallbacks();
  return {
    take(key, cost, limit) {
      const decision = shared.take(key, cost, limit);
      if (!('then' in decision)) return decision;
      return decision.catch(() => {
        countFallback('rate');
        local ??= memoryLimiter(quota);
        return local.take(key, cost, limit);
      });
    },
  };
}
