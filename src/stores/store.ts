import type { QuotaAlgorithm, QuotaDecision } from '../policy/quota.js';

/** Where state is kept. A store in this process answers at once, so it costs no promise; any other may reject. */
export interface Store {
  /** Called once for each policy, as it is constructed. */
  limiter(quota: StoredQuota): Limiter;
}

export interface StoredQuota {
  /** Limiters of one store that agree in all three of these share their counts. */
  readonly id: string;
  readonly algorithm: QuotaAlgorithm;
  /** 0 for `concurrency`. */
  readonly windowMs: number;
}

export interface Limiter {
  /** Decides and records in one atomic step. `cost` is from 1 to `limit`. */
  take(key: string, cost: number, limit: number): QuotaDecision | Promise<QuotaDecision>;
  /** Undoes an allowed `take`, which for `concurrency` frees the slot. At most once for each, and it never throws. */
  giveBack(key: string, cost: number, ticket: number): void;
}

export const quotaName = ({ id, algorithm, windowMs }: StoredQuota): string => `${id}:${algorithm}:${windowMs}`;
