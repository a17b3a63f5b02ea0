import type { Allowance, Quota, QuotaDecision } from './quota.js';

/** A token bucket that holds `limit` tokens and refills completely in `windowMs`. */
export class QuotaBucket implements Allowance {
  // A token counts as `windowMs` units, and `limit` units return each millisecond. With whole milliseconds that is
  // integer arithmetic, so a caller who waits exactly as long as it was told is never a rounding error short.
  #owed = 0;
  #atMs = -Infinity;

  take({ limit, windowMs }: Quota, cost: number, nowMs: number): QuotaDecision {
    const wholeMs = Math.floor(nowMs);
    if (wholeMs > this.#atMs) {
      this.#owed = Math.max(0, this.#owed - (wholeMs - this.#atMs) * limit);
      this.#atMs = wholeMs;
    }

    const price = cost * windowMs;
    const allowed = this.#owed + price <= limit * windowMs;
    if (allowed) this.#owed += price;

    const balance = limit * windowMs - this.#owed;
    const remaining = Math.max(0, Math.floor(balance / windowMs));
    // With nothing left, a client that paces itself should come back for the next token, not for a full bucket.
    const missing = allowed && remaining > 0 ? this.#owed : (allowed ? windowMs : price) - balance;
    return { allowed, remaining, resetMs: Math.ceil(missing / limit) };
  }
}
