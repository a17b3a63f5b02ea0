/** A Runtime whose time moves only when told to, with seeded randomness. */
export class VirtualClock {
  #nowMs = 0;
  #state;
  #order = 0;
  // A binary heap, since the largest simulations hold a few hundred thousand timers.
  #heap = [];
  /** Timers that have neither fired nor been cancelled. */
  pending = 0;

  constructor(seed = 1) {
    this.#state = Math.imul(seed, 0x9e3779b1) || 1;
  }

  now = () => this.#nowMs;

  /** Marsaglia's 32-bit xorshift, scrambled by a multiplication. */
  random = () => {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return (Math.imul(this.#state, 0x2545f491) >>> 0) / 2 ** 32;
  };

  at = (atMs, wake) => {
    if (Number.isNaN(atMs)) throw new Error('A timer was set for NaN.');
    const timer = { atMs: Math.max(atMs, this.#nowMs), order: this.#order++, wake };
    this.#push(timer);
    this.pending++;
    return () => {
      if (timer.wake) this.pending--;
      timer.wake = undefined;
    };
  };

  after = (ms, wake) => this.at(this.#nowMs + ms, wake);

  /** Fires every timer that falls due, in order. With no argument, runs until none is left. */
  advance(ms = Infinity) {
    const untilMs = this.#nowMs + ms;
    while (this.#heap.length > 0 && this.#heap[0].atMs <= untilMs) {
      const timer = this.#pop();
      const { wake } = timer;
      if (!wake) continue;
      timer.wake = undefined;
      this.pending--;
      this.#nowMs = timer.atMs;
      wake();
    }
    if (untilMs < Infinity) this.#nowMs = untilMs;
  }

  #push(timer) {
    let index = this.#heap.length;
    for (let parent = (index - 1) >> 1; index > 0 && sooner(timer, this.#heap[parent]); parent = (index - 1) >> 1) {
      this.#heap[index] = this.#heap[parent];
      index = parent;
    }
    this.#heap[index] = timer;
  }

  #pop() {
    const heap = this.#heap;
    const [first] = heap;
    const last = heap.pop();
    if (heap.length === 0) return first;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && sooner(heap[child + 1], heap[child])) child++;
      if (!sooner(heap[child], last)) break;
      heap[index] = heap[child];
      index = child;
    }
    heap[index] = last;
    return first;
  }
}

const sooner = (a, b) => a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);
