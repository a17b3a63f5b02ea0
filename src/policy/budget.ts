export interface BudgetRules {
  readonly initial: number;
  readonly cap: number;
  readonly perSuccess: number;
}

// A quiet client earns nothing, so it is let back to a few retries. A higher floor would multiply by the fleet's size.
export const TRICKLE_PER_MS = 0.1 / 1000;
export const TRICKLE_CEILING = 3;

// A busy client has more retries in flight than any fixed cap covers. While the budget is solvent they may reach this
// share of its attempts in flight; the ones that fail are still paid for.
const OVERDRAFT_SHARE = 1 / 3;

export function trickled(balance: number, elapsedMs: number, { cap }: BudgetRules): number {
  const ceiling = Math.min(TRICKLE_CEILING, cap);
  return balance < ceiling ? Math.min(ceiling, balance + elapsedMs * TRICKLE_PER_MS) : balance;
}

export function affords(balance: number, lent: number, inFlight: number): boolean {
  return balance - lent >= 1 || (balance > TRICKLE_CEILING && lent + 1 <= inFlight * OVERDRAFT_SHARE);
}

/** A bucket of retries, funded by successes. A retry borrows a token, and only a failed one keeps it. */
export class Budget {
  #balance: number;
  #lent = 0;
  #updatedAtMs: number;

  constructor(
    readonly rules: BudgetRules,
    nowMs: number,
  ) {
    this.#balance = rules.initial;
    this.#updatedAtMs = nowMs;
  }

  remaining(nowMs: number): number {
    this.#balance = trickled(this.#balance, nowMs - this.#updatedAtMs, this.rules);
    this.#updatedAtMs = nowMs;
    return Math.max(0, this.#balance - this.#lent);
  }

  canLend(nowMs: number, inFlight: number): boolean {
    this.remaining(nowMs);
    return affords(this.#balance, this.#lent, inFlight);
  }

  /** Asked just before a parked call is sent as a probe. One client's probes are few, so only a fleet rations them. */
  mayProbe(_nowMs: number): boolean {
    return true;
  }

  lend(): void {
    this.#lent++;
  }

  /** Closes a loan. The token is kept if the retry was sent and failed. */
  settle(kept: boolean, nowMs: number): void {
    this.remaining(nowMs);
    this.#lent--;
    if (kept) this.#balance = Math.max(0, this.#balance - 1);
  }

  earn(): void {
    this.#balance = Math.min(this.rules.cap, this.#balance + this.rules.perSuccess);
  }
}
