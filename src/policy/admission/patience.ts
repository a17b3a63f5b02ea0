import { RecentLow } from './recent-low.js';

/** Taken for callers that state no deadline. Also the most that we plan for, so that latency under overload is short. */
export const ASSUMED_PATIENCE_MS = 1000;
const ASSUMED_LATENCIES = 3;
const MIN_PATIENCE_MS = 50;
/** A longer deadline is not believed, or one caller could switch the guard off by stating it. */
export const MAX_PATIENCE_MS = 10_000;
const PERIOD_MS = 30_000;
const HANG_UP_WEIGHT = 0.125;

/** Twice the usual latency keeps every worker busy, with one request ready behind each. */
const QUEUE_FACTOR = 2;
const MIN_QUEUE_FACTOR = 1.25;
const GOAL_SHARE = 0.4;
const LEAN_GOAL_MS = 100;

/**
 * How long callers will wait. It follows the longest recent deadline, so that no caller can tighten the rules for the
 * others by stating a short one.
 */
export class Patience {
  readonly #negated = new RecentLow(PERIOD_MS);
  #statedAtMs = -Infinity;
  #unstatedAtMs = -Infinity;
  #hangUpMs: number | undefined;

  /** `ms` is Infinity from a caller that did not say. */
  observe(ms: number, nowMs: number): void {
    if (ms === Infinity) this.#unstatedAtMs = nowMs;
    else {
      this.#negated.add(-ms, nowMs);
      this.#statedAtMs = nowMs;
    }
  }

  /** Only for a route that is known to be saturated: on a healthy one, hang-ups must change nothing. */
  hungUp(afterMs: number): void {
    this.#hangUpMs ??= afterMs;
    this.#hangUpMs += HANG_UP_WEIGHT * (afterMs - this.#hangUpMs);
  }

  forgetHangUps(): void {
    this.#hangUpMs = undefined;
  }

  anyone(nowMs: number): boolean {
    return nowMs - Math.max(this.#statedAtMs, this.#unstatedAtMs) < PERIOD_MS;
  }

  ms(usualMs: number): number {
    const aheadMs = this.#statedAtMs - this.#unstatedAtMs;
    const statedMs = aheadMs > -PERIOD_MS ? -this.#negated.value : 0;
    const assumedMs = this.#hangUpMs ?? Math.max(ASSUMED_PATIENCE_MS, ASSUMED_LATENCIES * usualMs);
    const longestMs = Math.max(MIN_PATIENCE_MS, statedMs, aheadMs >= PERIOD_MS ? 0 : assumedMs);
    return Math.min(longestMs, Math.max(MAX_PATIENCE_MS, ASSUMED_LATENCIES * usualMs));
  }

  /**
   * The latency up to which a queue behind the handler does no harm, and at which a saturated route is held. A queue
   * for the CPU is kept `lean`, since nothing else is read or answered while it is worked off.
   */
  goalMs(usualMs: number, lean = false): number {
    const ms = this.ms(usualMs);
    const busyMs = Math.min(QUEUE_FACTOR * usualMs, (usualMs + ms) / 2);
    const floorMs = Math.min(GOAL_SHARE * Math.min(ASSUMED_PATIENCE_MS, ms), lean ? LEAN_GOAL_MS : Infinity);
    return Math.max(MIN_QUEUE_FACTOR * usualMs, busyMs, floorMs);
  }
}
