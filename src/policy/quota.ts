export const QUOTA_ALGORITHMS = ['token-bucket', 'sliding-window', 'fixed-window', 'concurrency'] as const;
export type QuotaAlgorithm = (typeof QUOTA_ALGORITHMS)[number];

/** The numbers of a limit, as they apply to one request. */
export interface QuotaTerms {
  readonly limit: number;
  /** 0 for `concurrency`, which has no window. */
  readonly windowMs: number;
}

export interface QuotaDecision {
  readonly allowed: boolean;
  /** Whole units left after this request. */
  readonly remaining: number;
  /** For a refusal, a wait that is enough. Otherwise the time over which `remaining` has to last. 0 if none is known. */
  readonly resetMs: number;
  /** Where the cost was booked, so that it can be given back there. */
  readonly ticket: number;
}

/** One caller's standing under one algorithm. The Lua in redis/quota-script.ts must decide as these do. */
export interface Allowance {
  /** From then on it is as good as new, and forgetting it changes nothing. */
  readonly idleAtMs: number;
  /** `cost` is from 1 to the limit. A refusal costs nothing. */
  take(terms: QuotaTerms, cost: number, nowMs: number): QuotaDecision;
  giveBack(windowMs: number, cost: number, ticket: number): void;
}
