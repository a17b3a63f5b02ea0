export interface BudgetRules {
  readonly initial: number;
  readonly cap: number;
  readonly perSuccess: number;
}

// A quiet client earns nothing, so it is let back to a few retries. A higher floor would multiply by the fleet's size.
const TRICKLE_PER_MS = 0.1 / 1000;
const TRICKLE_CEILING = 3;

// A busy client has more retries in flight than any fixed cap covers. While the budget is solvent they may reach this
// share of its attempts in flight; the ones that fail are still paid for.
const OVERDRAFT_SHARE = 1 / 3;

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
    const ceiling = Math.min(TRICKLE_CEILING, this.rules.cap);
    if (this.#balance < ceiling) {
      this.#balance = Math.min(ceiling, this.#balance + (nowMs - this.#updatedAtMs) * TRICKLE_PER_MS);
    }
    this.#updatedAtMs = nowMs;
    return Math.max(0, this.#balance - this.#lent);
  }

  canLend(nowMs: number, inFlight: number): boolean {
    if (this.remaining(nowMs) >= 1) return true;
    return this.#balance > TRICKLE_CEILING && this.#lent + 1 <= inFlight * OVERDRAFT_SHARE;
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
