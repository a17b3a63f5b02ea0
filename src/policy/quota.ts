export const QUOTA_ALGORITHMS = ['token-bucket'] as const;
export type QuotaAlgorithm = (typeof QUOTA_ALGORITHMS)[number];

/** A per-caller limit. */
export interface Quota {
  readonly name: string;
  readonly algorithm: QuotaAlgorithm;
  readonly limit: number;
  readonly windowMs: number;
}

export interface QuotaDecision {
  readonly allowed: boolean;
  /** Whole units left after this request. */
  readonly remaining: number;
  /** For a refusal, a wait that is enough. Otherwise the time over which `remaining` has to last. */
  readonly resetMs: number;
}

/** One caller's standing under one algorithm. */
export interface Allowance {
  take(quota: Quota, cost: number, nowMs: number): QuotaDecision;
}
