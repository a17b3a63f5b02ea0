import type { Budget, BudgetRules } from '../policy/budget.js';
import type { QuotaAlgorithm, QuotaDecision } from '../policy/quota.js';

/** Where state is kept. A store in this process answers at once, so it costs no promise; any other may reject. */
export interface Store {
  /** Called once for each policy, as it is constructed. */
  limiter(quota: StoredQuota): Limiter;
  records(rules: RecordRules): Records;
  /** One client's share in the retry budget of that name. */
  budget(name: string, rules: BudgetRules): Budget;
}

export interface StoredQuota {
  /** A short name, never a caller's text. Limiters of one store that agree in all three of these share their counts. */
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

export interface RecordRules {
  /** How long a record lives after it was last written. No less than `leaseMs`. */
  readonly ttlMs: number;
  /** How long a run counts as alive after it was last heard from. */
  readonly leaseMs: number;
  /** Whether a claim may take over from a run whose lease has lapsed. */
  readonly takeOver: boolean;
}

/** One request's bid to run a write. */
export interface Claim {
  /** A digest of the scope and the key. */
  readonly id: string;
  readonly fingerprint: string;
  /** This bid's alone. Only the bid whose token a record holds can change it. */
  readonly token: string;
}

export type ClaimResult =
  | { readonly kind: 'claimed' | 'taken-over' | 'running' | 'lapsed' | 'mismatch' | 'unavailable' }
  | { readonly kind: 'done'; readonly status: number; readonly answer: string | undefined };

/** Idempotency records. Only `claim` can fail, and then it leaves nothing claimed. */
export interface Records {
  claim(claim: Claim): ClaimResult | Promise<ClaimResult>;
  renew(claim: Claim): void;
  /** Without an `answer` it leaves a marker. `superseded` means that another run holds the record, which stands. */
  finish(claim: Claim, status: number, answer: string | undefined): Finished | Promise<Finished>;
  /** Nothing was done under this claim, so the key is as it was before. */
  release(claim: Claim): void;
}

export type Finished = 'stored' | 'superseded' | 'store-failed';
