/** Timers are coarser than a high rate's gaps, so this much lateness is made up for. */
const CATCH_UP_MS = 10;

/** Spaces requests evenly. */
export class EvenPace {
  readyAtMs = -Infinity;

  take(nowMs: number, gapMs: number): void {
    this.readyAtMs = Math.max(this.readyAtMs, nowMs - CATCH_UP_MS) + gapMs;
  }
}
