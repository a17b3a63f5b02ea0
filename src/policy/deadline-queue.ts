export interface Expiring {
  readonly expiresAtMs: number;
}

/** Waiters ordered by when they must leave, soonest first; equal times keep their order of arrival. */
export class DeadlineQueue<Waiter extends Expiring> {
  readonly #waiters: Waiter[] = [];

  get size(): number {
    return this.#waiters.length;
  }

  /** As `Array.prototype.at`: 0 is the most urgent, -1 the least. */
  at(index: number): Waiter | undefined {
    return this.#waiters.at(index);
  }

  add(waiter: Waiter): void {
    this.#waiters.splice(this.#firstAfter(waiter.expiresAtMs), 0, waiter);
  }

  /** How many would be ahead of a waiter that is added now. */
  ahead(waiter: Waiter): number {
    return this.#firstAfter(waiter.expiresAtMs);
  }

  /** Moves the waiters that `belongs` accepts to an empty queue. */
  moveTo(other: DeadlineQueue<Waiter>, belongs: (waiter: Waiter) => boolean): void {
    for (const waiter of this.#waiters.splice(0)) (belongs(waiter) ? other : this).#waiters.push(waiter);
  }

  delete(waiter: Waiter): void {
    if (this.#waiters[0] === waiter) {
      this.#waiters.shift();
      return;
    }
    const index = this.#waiters.lastIndexOf(waiter, this.#firstAfter(waiter.expiresAtMs) - 1);
    if (index >= 0) this.#waiters.splice(index, 1);
  }

  #firstAfter(timeMs: number): number {
    let low = 0;
    let high = this.#waiters.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#waiters[middle] as Waiter).expiresAtMs <= timeMs) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
