import type { Quota, QuotaDecision } from '../policy/quota.js';

/** Where limiters keep their state. */
export interface Store {
  /** Called once for each limiter, as it is constructed. */
  limiter(quota: Quota): Limiter;
}

export interface Limiter {
  /** Decides and records in one atomic step. A store in this process answers at once, so it costs no promise. */
  take(key: string, cost: number): QuotaDecision | Promise<QuotaDecision>;
}
