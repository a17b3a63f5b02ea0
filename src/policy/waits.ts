import type { Destination } from './destination.js';
import type { Runtime } from './runtime.js';
import type { PacingCause, StopReason, WaitSource } from './vocabulary.js';

/** Called when a wait is over: with no reason the attempt may go, and with one the call must stop. */
export type Resume = (reason?: StopReason) => void;

export interface Wait {
  /** Undefined for a wait of no length, which is not recorded. */
  readonly source: WaitSource | undefined;
  readonly cause?: PacingCause;
  readonly destination: Destination;
}

export interface WaitObserver {
  waited(wait: Wait & { readonly source: WaitSource }, fromMs: number, toMs: number): void;
}

/** One call's waits, of which there is one at a time: each is timed, recorded, and can be ended early. */
export class Waits {
  totalMs = 0;
  #interrupt: Resume | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly observer: WaitObserver,
  ) {}

  /** Returns what to call when the wait ends by itself. `cancel` is called instead if it is interrupted. */
  start(wait: Wait, resume: Resume, cancel: () => void): () => void {
    const fromMs = this.runtime.now();
    const done = (): void => {
      this.#interrupt = undefined;
      const { source } = wait;
      if (!source) return;
      const toMs = this.runtime.now();
      this.totalMs += toMs - fromMs;
      this.observer.waited({ ...wait, source }, fromMs, toMs);
    };
    this.#interrupt = (reason) => {
      cancel();
      done();
      if (reason) resume(reason);
    };
    return done;
  }

  /**
   * For the time that a store takes to say whether there is a wait at all. It is not recorded, and only closing the call
   * ends it. Returns what to call when the store has answered, which gives the reason to stop that came meanwhile.
   */
  ask(cancel: () => void): () => StopReason | undefined {
    let putOff: StopReason | undefined;
    const done = (): StopReason | undefined => {
      this.#interrupt = undefined;
      return putOff;
    };
    this.#interrupt = (reason) => {
      putOff = reason;
      if (reason) return;
      cancel();
      done();
    };
    return done;
  }

  /** Ends the current wait, if there is one. With a reason, the call is resumed so that it can stop. */
  interrupt(reason?: StopReason): void {
    this.#interrupt?.(reason);
  }
}
