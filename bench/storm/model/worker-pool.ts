import type { Interval } from '../case.js';

/**
 * Workers behind an unbounded first-come queue. Nothing is ever cancelled, so a job's end is known as it arrives,
 * and late timers cost no capacity.
 */
export class WorkerPool {
  readonly #freeAtMs: number[];

  constructor(
    workers: number,
    private readonly freeze?: Interval,
  ) {
    this.#freeAtMs = Array<number>(workers).fill(-Infinity);
  }

  /** Returns when the job will be done. */
  submit(nowMs: number, workMs: number): number {
    const freeAtMs = Math.min(...this.#freeAtMs);
    const startMs = Math.max(nowMs, freeAtMs);
    let endMs = startMs + workMs;
    if (this.freeze && endMs > this.freeze.fromMs && startMs < this.freeze.toMs) {
      endMs += this.freeze.toMs - Math.max(startMs, this.freeze.fromMs);
    }
    this.#freeAtMs[this.#freeAtMs.indexOf(freeAtMs)] = endMs;
    return endMs;
  }
}
