import { EvenPace } from './even-pace.js';

/** The first measure may have begun in the middle of a window, or on a full bucket, and so be far too high. */
const FIRST_KEPT = 0.4;
const KEPT = 0.7;
const MAX_OVER_MEAN = 1.3;
const FIRST_CLIMB_ROUNDS = 8;
const MAX_CLIMB_ROUNDS = 48;
const MAX_CLIMB_MS = 300_000;

/**
 * The rate of bulk work on an unstated quota that customers need too. Running out hurts them, so the rate stays well
 * under the one at which that last happened, and comes back to it only late, to see whether the limit has lifted.
 */
export class BulkShare extends EvenPace {
  #ranOutAtRate = 0;
  #sinceMs = 0;
  #times = 0;
  #climbMs = 0;

  get known(): boolean {
    return this.#times > 0;
  }

  /** Requests a millisecond. */
  rate(nowMs: number): number {
    const kept = this.#times > 1 ? KEPT : FIRST_KEPT;
    return this.#ranOutAtRate * (kept + (1 - kept) * ((nowMs - this.#sinceMs) / this.#climbMs) ** 3);
  }

  /** `rate` is what bulk work had been getting, and `atMs` when it may go on. */
  ranOut(rate: number, periodMs: number, atMs: number): void {
    // The measure is a mean over the climb, and takes in the wait. The rate that we had reached is nearer the truth.
    this.#ranOutAtRate = this.known ? Math.min(this.rate(atMs), rate * MAX_OVER_MEAN) : rate;
    this.#sinceMs = atMs;
    const rounds = Math.min(MAX_CLIMB_ROUNDS, FIRST_CLIMB_ROUNDS * 3 ** this.#times++);
    this.#climbMs = Math.max(periodMs, Math.min(MAX_CLIMB_MS, rounds * periodMs));
  }
}
