/** A place that was lost to a stray refusal is tried again after this many successes. */
const SUCCESSES_TO_RESTORE = 4;
/** One success may be luck: a bucket's next token. */
const SUCCESSES_TO_PROVE = 2;
const MAX_WAITS_SKIPPED = 16;

/**
 * While a refusal's wait lasts, the place of a request that has just been served may be used again. Under a concurrency
 * limit that succeeds, and keeps the work moving. Under any other it is refused, and so is tried less and less often.
 */
export class Places {
  /** Reused places lasted through the wait before this one. */
  proven = false;
  #free = 0;
  #lost = 0;
  #served = 0;
  #refused = 0;
  #waitsToSkip = 0;
  #nextSkip = 1;

  get available(): boolean {
    return this.#free >= 1 && (this.proven || (this.#waitsToSkip === 0 && this.holding));
  }

  /** Reused places are mostly being served. */
  get holding(): boolean {
    return this.#served >= (this.proven ? 2 : SUCCESSES_TO_RESTORE) * this.#refused;
  }

  take(): void {
    this.#free--;
  }

  /** `reused` is for a request that was itself sent in a freed place, and served. */
  freed(reused: boolean): void {
    const restored = reused ? Math.min(this.#lost, 1 / SUCCESSES_TO_RESTORE) : 0;
    this.#lost -= restored;
    this.#free += 1 + restored;
    if (reused) this.#served++;
  }

  /** A wait may be no longer than a reply, so that a place reused in it is seen to hold only afterwards. */
  servedLate(): void {
    this.#served++;
  }

  refused(): void {
    this.#refused++;
    this.#lost++;
  }

  /** The wait is over. Returns how many places lasted through it, if any did. */
  conclude(inFlight: number): number | undefined {
    const held = this.holding && (this.proven || this.#served >= SUCCESSES_TO_PROVE);
    const lasted = held ? Math.min(Math.floor(this.#free), this.proven ? Infinity : this.#served) + inFlight : 0;
    if (this.holding) this.#waitsToSkip = Math.max(0, this.#waitsToSkip - 1);
    else if (!this.proven) {
      this.#waitsToSkip = this.#nextSkip;
      this.#nextSkip = Math.min(MAX_WAITS_SKIPPED, 2 * this.#nextSkip);
    }
    this.proven = lasted > 0;
    if (this.proven) this.#nextSkip = 1;
    this.#free = this.#lost = this.#served = this.#refused = 0;
    return lasted || undefined;
  }
}
