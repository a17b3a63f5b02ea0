const MIN_STEP_MS = 100;
const MAX_STEP_MS = 500;

/**
 * Meters the requests that are not known to be allowed, since all that are on their way when a quota runs out are
 * refused. A reply frees its place. Refusals come back quickly, so a step of silence frees every place and doubles them.
 */
export class Ramp {
  #stepMs = MIN_STEP_MS;
  #size = 0;
  #free = 0;
  #steppedAtMs = -Infinity;
  #nextStepAtMs = -Infinity;
  #postponed = false;

  constructor(size: number) {
    this.restart(size);
  }

  restart(size: number): void {
    this.#size = this.#free = size;
    this.#steppedAtMs = this.#nextStepAtMs = -Infinity;
  }

  get readyAtMs(): number {
    return this.#free >= 1 ? -Infinity : this.#nextStepAtMs;
  }

  /** Our own loop was blocked, perhaps before the requests had left. That silence is not the server's. */
  stalled(nowMs: number): void {
    if (this.#postponed || this.#free >= 1) return;
    this.#postponed = true;
    this.#nextStepAtMs = nowMs + this.#stepMs;
  }

  take(nowMs: number): void {
    if (nowMs >= this.#nextStepAtMs) {
      const filled = this.#steppedAtMs !== -Infinity && this.#free <= Math.max(1, this.#size / 2);
      if (filled) this.#size *= 2;
      this.#free = this.#size;
      this.#steppedAtMs = nowMs;
      this.#nextStepAtMs = nowMs + this.#stepMs;
      this.#postponed = false;
    }
    this.#free--;
  }

  passed(sentAtMs: number): void {
    if (sentAtMs >= this.#steppedAtMs) this.#free = Math.min(this.#size, this.#free + 1);
  }

  refused(tookMs: number): void {
    this.#stepMs = Math.min(MAX_STEP_MS, Math.max(MIN_STEP_MS, 2 * tookMs));
  }
}
