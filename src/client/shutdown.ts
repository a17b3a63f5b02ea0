import type { Call } from '../policy/call.js';

/** Ends a client's waits when its signal aborts. The signal has one listener at most, and none while nothing waits. */
export class Shutdown {
  readonly #waiting = new Set<Call>();

  constructor(private readonly signal: AbortSignal) {}

  /** Call it once the wait has begun. */
  watch(call: Call): void {
    if (this.#waiting.size === 0) this.signal.addEventListener('abort', this.#interruptAll);
    this.#waiting.add(call);
    if (this.signal.aborted) call.waits.interrupt('shutdown');
  }

  forget(call: Call): void {
    if (this.#waiting.delete(call) && this.#waiting.size === 0)
      this.signal.removeEventListener('abort', this.#interruptAll);
  }

  readonly #interruptAll = (): void => {
    for (const call of this.#waiting) call.waits.interrupt('shutdown');
  };
}
