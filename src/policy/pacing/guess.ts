const FIRST_MS = 1000;
const MIN_MS = 50;
const MAX_STEP_MS = 10_000;
const STEP_SHARE = 0.3;
const SHORTER = 0.85;

/** How long to wait after a refusal that names no time: a little less than was last enough, and then step by step. */
export class Guess {
  /** The waits since anything was last served, added up. */
  #totalMs = 0;

  /** `helped` is whether anything has been served since the last wait. `soon` is for a hint of 0, often a rounded-down one. */
  nextMs(helped: boolean, soon: boolean): number {
    const totalMs = this.#totalMs;
    const againMs = helped ? totalMs * SHORTER : Math.min(MAX_STEP_MS, totalMs * STEP_SHARE);
    const waitMs = totalMs === 0 && !soon ? FIRST_MS : Math.max(MIN_MS, againMs);
    this.#totalMs = (helped ? 0 : totalMs) + waitMs;
    return waitMs;
  }
}
