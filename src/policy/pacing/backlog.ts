import type { Waiter } from './lines.js';

/** Counts the calls at a gate against `maxQueued`, bulk work and the rest apart. */
export class Backlog<Call extends Waiter> {
  /** Calls that lack only a store's word on a shared rate. They are not held yet, so no bound applies to them. */
  readonly asking = new Set<Call>();
  #bulk = 0;
  #others = 0;

  constructor(private readonly maxQueued: number) {}

  get size(): number {
    return this.#bulk + this.#others + this.asking.size;
  }

  isFullFor({ kind }: Call): boolean {
    return (kind === 'bulk' ? this.#bulk : this.#others) >= this.maxQueued;
  }

  hold(call: Call): void {
    this.asking.delete(call);
    this.#count(call, 1);
  }

  delete(call: Call): void {
    if (!this.asking.delete(call)) this.#count(call, -1);
  }

  #count({ kind }: Call, change: number): void {
    if (kind === 'bulk') this.#bulk += change;
    else this.#others += change;
  }
}
