/** This many rounds that found nothing more, and the limit is taken as settled. */
const FRUITLESS_TO_SETTLE = 4;
const MAX_REST_MS = 60_000;
/** One refusal in this many requests is cheap enough, so a higher allowance needs no rest. */
const REQUESTS_PER_PROBE = 25;
const GAIN = 1.1;

/**
 * How many requests a provider serves in a round, and how long a round lasts, measured from one refusal's end to the
 * next. For a window that is the window; for a bucket or a concurrency limit, it is the rate.
 */
export class Rounds {
  allowance = 0;
  periodMs = Infinity;
  /** The allowance was measured on a quota that had been left alone, so it may be a burst that will not come again. */
  tentative = false;
  /** Sent in this round. */
  sent = 0;
  /** Served since the measurement began. */
  served = 0;
  bulkServed = 0;
  #startedAtMs = 0;
  #measuredFromMs: number | undefined;
  #concludedAtMs = -Infinity;
  #rounds = 0;
  #fruitless = 0;
  #restUntilMs = -Infinity;

  get endsAtMs(): number {
    return this.#startedAtMs + this.periodMs;
  }

  /** Going past the allowance has lately drawn only refusals, so it is not tried for now. */
  resting(nowMs: number): boolean {
    return nowMs < this.#restUntilMs && nowMs < this.endsAtMs;
  }

  /** Starts a round if the last is over, and says whether it did. */
  roll(nowMs: number): boolean {
    if (this.#measuredFromMs !== undefined && nowMs < this.endsAtMs) return false;
    // Time in which we did not want the quota is no measure of it.
    if (this.#measuredFromMs === undefined || nowMs >= this.endsAtMs + this.periodMs / 2) {
      this.#measuredFromMs = nowMs;
      this.#rounds = this.served = this.bulkServed = 0;
    }
    this.#rounds++;
    this.#startedAtMs = nowMs;
    this.sent = 0;
    return true;
  }

  /** The wait that a refusal began ends at `atMs`. Returns the rate, per millisecond, that bulk work was served at. */
  conclude(atMs: number): number {
    const fromMs = this.#measuredFromMs ?? atMs;
    const { served, bulkServed } = this;
    const rested = fromMs - this.#concludedAtMs > (atMs - fromMs) / this.#rounds / 2;
    this.#measuredFromMs = undefined;
    this.#concludedAtMs = atMs;
    this.sent = this.served = this.bulkServed = 0;
    if (served === 0 || atMs <= fromMs) return 0;
    this.#learn(served / this.#rounds, (atMs - fromMs) / this.#rounds, rested, atMs);
    return bulkServed / (atMs - fromMs);
  }

  /** For a route that is given a pacer of its own in the middle of a round. */
  copy(): Rounds {
    const copy = Object.assign(new Rounds(), this);
    copy.#startedAtMs = this.#startedAtMs;
    copy.#measuredFromMs = this.#measuredFromMs;
    copy.#rounds = this.#rounds;
    return copy;
  }

  #learn(allowance: number, periodMs: number, rested: boolean, atMs: number): void {
    const gained = allowance > this.allowance * GAIN;
    if (rested && gained && this.allowance > 0 && !this.tentative) return;
    this.#fruitless = gained || allowance < this.allowance / 2 ? 0 : this.#fruitless + 1;
    this.tentative = rested && gained;
    this.allowance = Math.max(1, Math.round(allowance));
    this.periodMs = periodMs;
    const rest = Math.floor(Math.min(2 ** (this.#fruitless - FRUITLESS_TO_SETTLE), REQUESTS_PER_PROBE / allowance));
    this.#restUntilMs = atMs + Math.min(MAX_REST_MS, rest * periodMs);
  }
}
