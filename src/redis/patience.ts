const TICKS = 5;

/**
 * Times out what has waited for about `timeoutMs`. It counts ticks and reads no clock: a blocked event loop is then one
 * tick, and a store whose answer lay unread meanwhile is not blamed for it.
 */
export class Patience {
  readonly #waiting = new Map<() => void, number>();
  #ticks = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly timeoutMs: number) {}

  start(giveUp: () => void): void {
    this.#waiting.set(giveUp, this.#ticks + TICKS);
    this.#timer ??= setInterval(() => this.#tick(), this.timeoutMs / TICKS).unref();
  }

  /** False if it was too late. */
  stop(giveUp: () => void): boolean {
    return this.#waiting.delete(giveUp);
  }

  #tick(): void {
    this.#ticks++;
    for (const [giveUp, dueTick] of this.#waiting) {
      if (dueTick > this.#ticks) return;
      this.#waiting.delete(giveUp);
      giveUp();
    }
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
