import { RecentLow } from './recent-low.js';

const WEIGHT = 0.125;
const USUAL_WEIGHT = 0.05;
const USUAL_PERIOD_MS = 30_000;
const COLD_ANSWERS = 8;
/** An answer this much quicker than usual (a 401, a cache hit) went round whatever the others wait for. */
const QUICK_ERROR = 0.5;
const QUICK_SUCCESS = 0.1;
const MANY_QUICK = 0.25;

export type Queue = 'none' | 'suspected' | 'known';

/** How long answers take now, and how long they take with no queue in their way. */
export class Latency {
  /** Smoothed over the latest answers; 0 before the first. */
  recentMs = 0;
  readonly #usual = new RecentLow(USUAL_PERIOD_MS);
  #answers = 0;
  #goodAnswers = 0;
  #calmAnswers = 0;
  #meanMs = 0;
  #quickShare = 0;

  /** The lowest latency that has lately been sustained. Infinity before the first good answer. */
  get usualMs(): number {
    return this.#usual.value;
  }

  set usualMs(ms: number) {
    this.#usual.reset(ms);
  }

  /**
   * Whether to disregard this answer. Quick successes count once they are many, for then a limit, which
   * cannot tell them apart in advance, might refuse more requests than it saved.
   */
  tookShortcut(ms: number, ok: boolean): boolean {
    if (this.#goodAnswers === 0) return false;
    if (!ok) return ms < QUICK_ERROR * this.usualMs;
    const quick = ms < QUICK_SUCCESS * this.usualMs;
    this.#quickShare += USUAL_WEIGHT * (Number(quick) - this.#quickShare);
    return quick && this.#quickShare < MANY_QUICK;
  }

  add(ms: number): void {
    this.recentMs += Math.max(WEIGHT, 1 / ++this.#answers) * (ms - this.recentMs);
  }

  /** A queue's delay must not come to pass for the usual state of things. */
  addGood(ms: number, queue: Queue, nowMs: number): void {
    this.#meanMs += Math.max(USUAL_WEIGHT, 1 / ++this.#goodAnswers) * (ms - this.#meanMs);
    const meanMs = this.#meanMs;
    const cold = this.#calmAnswers < COLD_ANSWERS;
    if (queue === 'none') this.#calmAnswers++;
    // The first answers of a cold route are its quickest, so they are no record to hold it to.
    if (cold && queue === 'none') this.usualMs = meanMs;
    else if (!cold && queue !== 'known') this.#usual.add(meanMs, nowMs);
    else if (meanMs < this.usualMs) this.usualMs = meanMs;
  }
}
