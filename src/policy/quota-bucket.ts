import type { Allowance, QuotaDecision, QuotaTerms } from './quota.js';

/** A token bucket that holds `limit` tokens and refills completely in `windowMs`. */
export class QuotaBucket implements Allowance {
  // A token counts as `windowMs` units, and `limit` units return each millisecond. With whole milliseconds that is
  // integer arithmetic, so a caller who waits exactly as long as it was told is never a rounding error short.
  #owed = 0;
  #atMs = -Infinity;
  /** The limit under which the debt was run up. It is repaid at that rate, so a lowered limit bars nobody for long. */
  #rate = 1;

  get idleAtMs(): number {
    return this.#atMs + Math.ceil(this.#owed / this.#rate);
  }

  take({ limit, windowMs }: QuotaTerms, cost: number, nowMs: number): QuotaDecision {
    const atMs = Math.max(this.#atMs, Math.floor(nowMs));
    let owed = Math.max(0, this.#owed - (atMs - this.#atMs) * this.#rate);

    const price = cost * windowMs;
    const allowed = owed + price <= limit * windowMs;
    if (allowed) {
      owed += price;
      this.#owed = owed;
      this.#atMs = atMs;
      this.#rate = limit;
    }

    const balance = limit * windowMs - owed;
    const remaining = Math.max(0, Math.floor(balance / windowMs));
    // With nothing left, a client that paces itself should come back for the next token, not for a full bucket.
    const missing = allowed && remaining > 0 ? owed : (allowed ? windowMs : price) - balance;
    return { allowed, remaining, resetMs: Math.ceil(missing / this.#rate), ticket: 0 };
  }

  giveBack(windowMs: number, cost: number): void {
    this.#owed = Math.max(0, this.#owed - cost * windowMs);
  }
}
