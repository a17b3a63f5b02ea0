import { OTHER } from './names.js';

/** Lets the first `cap` values of a label through and folds the rest: the SDK's own limit does not bound the total. */
export class LabelCap {
  readonly #seen = new Set<string>();

  constructor(private readonly cap: number) {}

  fold(value: string): string {
    if (this.#seen.has(value)) return value;
    if (this.#seen.size >= this.cap) return OTHER;
    this.#seen.add(value);
    return value;
  }
}
