const SLICES = 10;

/** Of the events in a sliding window, how many were marked. The window moves in steps of a tenth of its length. */
export class SlidingShare {
  readonly #totals = new Float64Array(SLICES);
  readonly #marks = new Float64Array(SLICES);
  readonly #sliceMs: number;
  #slice = 0;
  #total = 0;
  #marked = 0;

  constructor(windowMs: number) {
    this.#sliceMs = windowMs / SLICES;
  }

  add(marked: boolean, nowMs: number): void {
    this.#advance(nowMs);
    const index = this.#slice % SLICES;
    this.#totals[index] = (this.#totals[index] ?? 0) + 1;
    this.#total++;
    if (!marked) return;
    this.#marks[index] = (this.#marks[index] ?? 0) + 1;
    this.#marked++;
  }

  marked(nowMs: number): number {
    this.#advance(nowMs);
    return this.#marked;
  }

  /** 0 for an empty window. */
  share(nowMs: number): number {
    return this.marked(nowMs) && this.#marked / this.#total;
  }

  #advance(nowMs: number): void {
    const slice = Math.floor(nowMs / this.#sliceMs);
    for (let next = Math.max(this.#slice + 1, slice - SLICES + 1); next <= slice; next++) {
      const index = next % SLICES;
      this.#total -= this.#totals[index] ?? 0;
      this.#marked -= this.#marks[index] ?? 0;
      this.#totals[index] = 0;
      this.#marks[index] = 0;
      this.#slice = next;
    }
  }
}
