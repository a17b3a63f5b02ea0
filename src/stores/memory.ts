import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import * as v from 'valibot';
import { options, resolveOptions, wholeNumber } from '../config/schema.js';
import type { Allowance, Quota, QuotaAlgorithm, QuotaDecision } from '../policy/quota.js';
import { QuotaBucket } from '../policy/quota-bucket.js';
import type { Limiter, Store } from './store.js';

export interface MemoryStoreOptions {
  /** Keys remembered by each limiter. Past it, the one seen least recently is forgotten. @default 100_000 */
  readonly maxKeys?: number;
}

const schema = options({ maxKeys: v.optional(wholeNumber(1), 100_000) });

const ALLOWANCES: Record<QuotaAlgorithm, new () => Allowance> = { 'token-bucket': QuotaBucket };

/** A key may be a caller's own text, so a longer one is kept as its hash. */
const MAX_KEY_LENGTH = 64;

class MemoryLimiter implements Limiter {
  readonly #allowances: LRUCache<string, Allowance>;

  constructor(
    private readonly quota: Quota,
    maxKeys: number,
  ) {
    // Bounded by size, since `max` would allocate room for every key up front.
    this.#allowances = new LRUCache({ maxSize: maxKeys, sizeCalculation: () => 1 });
  }

  take(key: string, cost: number): QuotaDecision {
    const shortKey = key.length > MAX_KEY_LENGTH ? createHash('sha256').update(key).digest('base64') : key;
    let allowance = this.#allowances.get(shortKey);
    if (!allowance) {
      allowance = new ALLOWANCES[this.quota.algorithm]();
      this.#allowances.set(shortKey, allowance);
    }
    return allowance.take(this.quota, cost, performance.now());
  }
}

/** State that lives in this process: each replica then grants the whole quota. */
export function memoryStore(input: MemoryStoreOptions = {}): Store {
  const { maxKeys } = resolveOptions('memoryStore()', schema, input);
  return { limiter: (quota) => new MemoryLimiter(quota, maxKeys) };
}
