/** Time and randomness, handed in so that the same policy runs in a service and under a virtual clock. */
export interface Runtime {
  /** Monotonic milliseconds. */
  now(): number;
  /** Calls `wake` once, no sooner than `atMs`. The returned function cancels it. */
  at(atMs: number, wake: () => void): () => void;
  /** A draw from [0, 1). */
  random(): number;
}

/** One timer that can be moved, for state that needs waking at its next event. */
export class Alarm {
  #atMs = Infinity;
  #cancel: (() => void) | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly wake: () => void,
  ) {}

  /** Infinity turns it off. */
  set(atMs: number): void {
    if (atMs === this.#atMs) return;
    this.#cancel?.();
    this.#atMs = atMs;
    this.#cancel = atMs === Infinity ? undefined : this.runtime.at(atMs, this.#ring);
  }

  readonly #ring = (): void => {
    this.#atMs = Infinity;
    this.#cancel = undefined;
    this.wake();
  };
}
