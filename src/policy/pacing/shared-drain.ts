import type { Runtime } from '../runtime.js';

/** Asks a store for one token. It answers later with 0, or with how long to wait for one. */
export type TakeToken = (answer: (waitMs: number) => void) => void;

const MAX_ASKED = 64;
/** A token that was taken for a call that has since left must not add to a later burst. */
const TOKEN_LIFE_MS = 250;

/** This process's draw on a rate that a whole fleet shares. */
export class SharedDrain {
  #tokens = 0;
  #grantedAtMs = -Infinity;
  #asking = 0;
  #batch = 1;
  #notBeforeMs = -Infinity;

  constructor(
    private readonly runtime: Runtime,
    private readonly takeToken: TakeToken,
    private readonly changed: () => void,
  ) {}

  /** The store has yet to answer. */
  get asking(): boolean {
    return this.#asking > 0;
  }

  /** The store has said that there is no token for now. */
  refuses(nowMs: number): boolean {
    return nowMs < this.#notBeforeMs;
  }

  /** `nowMs` if a token is at hand, or else when to ask again: Infinity while the store has yet to answer. */
  ask(nowMs: number, wanted: number): number {
    if (nowMs > this.#grantedAtMs + TOKEN_LIFE_MS) this.#tokens = 0;
    if (this.#tokens > 0) return nowMs;
    if (this.refuses(nowMs)) return this.#notBeforeMs;
    while (this.#asking < Math.min(wanted, this.#batch)) {
      this.#asking++;
      this.takeToken(this.#answered);
    }
    return Infinity;
  }

  take(): void {
    this.#tokens--;
  }

  readonly #answered = (waitMs: number): void => {
    const nowMs = this.runtime.now();
    this.#asking--;
    if (waitMs === 0) {
      this.#tokens++;
      this.#grantedAtMs = nowMs;
      this.#batch = Math.min(MAX_ASKED, this.#batch + 1);
    } else {
      this.#batch = 1;
      // Every process is told of the same next token. Without jitter the nearest would take them all.
      this.#notBeforeMs = nowMs + waitMs * (1 + this.runtime.random() / 4);
    }
    this.changed();
  };
}
