/** Events a millisecond, with those older than about `spanMs` fading out. */
export class Rate {
  #perMs = 0;
  #atMs = 0;
  #spanMs = 1;

  at(nowMs: number): number {
    return this.#perMs * Math.exp((this.#atMs - nowMs) / this.#spanMs);
  }

  add(count: number, spanMs: number, nowMs: number): void {
    this.#perMs = this.at(nowMs) + count / spanMs;
    this.#atMs = nowMs;
    this.#spanMs = spanMs;
  }
}
