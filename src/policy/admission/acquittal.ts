const SPELL_MS = 30_000;
/** Fewer requests than this, let in together, say nothing about capacity. */
const MIN_RELEASED = 16;
/** The very last may be slow by chance. */
const MOST = 0.8;

/**
 * What follows a limit that was a mistake. The requests that it held start together, and so put the route to a test:
 * behind a queue their latency would climb, and the route be limited again. If most of them come through first, then
 * a climb is the handler's own doing, and for a spell is no sign of overload.
 */
export class Acquittal {
  #started = 0;
  #released = 0;
  #untilMs = -Infinity;
  #revoked = false;

  /** `started` requests went before the `released` ones, and are numbered up to it. */
  grant(started: number, released: number, nowMs: number): void {
    if (released < MIN_RELEASED) return;
    this.#started = started;
    // Two mistakes in a row need no further test.
    this.#released = nowMs < this.#untilMs ? 0 : released;
    this.#untilMs = nowMs + SPELL_MS;
    this.#revoked = false;
  }

  revoke(): void {
    this.#revoked = true;
  }

  stands(nowMs: number): boolean {
    return !this.#revoked && nowMs < this.#untilMs;
  }

  /** Whether the request of this number was part of the evidence that has been thrown out. */
  dismisses(number: number): boolean {
    return number <= this.#started;
  }

  confirmedBy(front: number, nowMs: number): boolean {
    return this.stands(nowMs) && front >= this.#started + MOST * this.#released;
  }
}
