const MAX_MS = 1000;
const ENOUGH_SERVED = 2;
const SHORTER = 0.7;

/**
 * Lengthens a hint that is too exact to be of use. A bucket names the moment of its next token to every client that it
 * refuses, so all return for it and all but one are refused again. A longer wait leaves a token for each.
 */
export class Stretch {
  #ms = 0;
  #served = 0;

  /** A wait has ended, and so has a round in which `served` requests were. */
  roundEnded(served: number): void {
    this.#served = served;
  }

  waitMs(hintMs: number, sinceLastWaitMs: number): number {
    if (sinceLastWaitMs > MAX_MS) this.#ms = 0;
    else if (this.#served < ENOUGH_SERVED) this.#ms = Math.min(MAX_MS, 2 * Math.max(hintMs, this.#ms));
    else if (this.#served > ENOUGH_SERVED) this.#ms *= SHORTER;
    return Math.max(hintMs, this.#ms);
  }
}
