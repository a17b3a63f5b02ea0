/** The lowest value of the last one to two periods; Infinity if there was none. */
export class RecentLow {
  #current = Infinity;
  #previous = Infinity;
  #turnsAtMs = -Infinity;

  constructor(private readonly periodMs: number) {}

  get value(): number {
    return Math.min(this.#current, this.#previous);
  }

  /** Time passes only here, so the last value outlives a silence. */
  add(value: number, nowMs: number): void {
    if (nowMs >= this.#turnsAtMs) {
      this.#previous = nowMs < this.#turnsAtMs + this.periodMs ? this.#current : Infinity;
      this.#current = Infinity;
      this.#turnsAtMs = nowMs + this.periodMs;
    }
    this.#current = Math.min(this.#current, value);
  }

  reset(value: number): void {
    this.#current = this.#previous = value;
  }
}
