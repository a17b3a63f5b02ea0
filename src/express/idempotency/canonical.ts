import { isAnyArrayBuffer } from 'node:util/types';
import { digest } from '../../stores/digest.js';

/** The keys of an object: as they came, and sorted. Objects with the same sorted keys have the same number. */
interface Shape {
  readonly keys: readonly string[];
  readonly order: readonly string[];
  readonly number: number;
}

const LEAF = -1;
const MAX_SHAPES_SEARCHED = 8;

function sameKeys(known: readonly string[], keys: readonly string[]): boolean {
  if (known.length !== keys.length) return false;
  for (let index = 0; index < keys.length; index++) if (known[index] !== keys[index]) return false;
  return true;
}

/** Takes a value apart into flat lists, which JSON.stringify writes several times faster than a sorted copy. */
class Parts {
  /** For each value, depth first: a list's length, LEAF, or an object's shape number counted down from there. */
  readonly outline: number[] = [];
  readonly leaves: unknown[] = [];
  readonly numbers = new Map<string, number>();
  /** By first key. A large body is mostly like objects, whose keys need be sorted only once. */
  readonly #recent = new Map<string | undefined, Shape[]>();

  add(value: unknown): void {
    if (value === null || typeof value !== 'object') {
      this.outline.push(LEAF);
      // JSON has no way to write these, and 1e999 is parsed as Infinity.
      const unwritable = typeof value === 'bigint' || value === Infinity || value === -Infinity;
      this.leaves.push(unwritable ? [String(value)] : value);
    } else if (Array.isArray(value)) {
      this.outline.push(value.length);
      for (const item of value) this.add(item);
    } else this.#addObject(value);
  }

  #addObject(value: { toJSON?: unknown }): void {
    // Dates, maps and buffers have no keys of their own, so all of them would look alike.
    if (value instanceof Uint8Array) this.add(digest(value));
    else if (typeof value.toJSON === 'function') this.add(value.toJSON());
    else if (Symbol.iterator in value) this.add([...(value as Iterable<unknown>)]);
    else {
      const keys = Object.keys(value);
      if (keys.length === 0 && isAnyArrayBuffer(value)) this.add(new Uint8Array(value));
      else this.#addMembers(value, this.#shapeOf(keys));
    }
  }

  #addMembers(members: object, { order, number }: Shape): void {
    this.outline.push(LEAF - 1 - number);
    for (const key of order) this.add((members as Record<string, unknown>)[key]);
  }

  #shapeOf(keys: readonly string[]): Shape {
    const recent = this.#recent.get(keys[0]) ?? [];
    for (const shape of recent) if (sameKeys(shape.keys, keys)) return shape;

    const order = keys.toSorted();
    const name = JSON.stringify(order);
    const shape = { keys, order, number: this.numbers.get(name) ?? this.numbers.size };
    this.numbers.set(name, shape.number);
    this.#recent.set(keys[0], [shape, ...recent.slice(0, MAX_SHAPES_SEARCHED - 1)]);
    return shape;
  }
}

/**
 * Text that is the same for two values if they differ only in the order of their keys. Stored records hold a digest
 * of it, so a change to it is a change of their format.
 */
export function canonicalText(value: unknown): string {
  const parts = new Parts();
  parts.add(value);
  return [JSON.stringify(parts.outline), JSON.stringify(parts.leaves), ...parts.numbers.keys()].join('');
}
