/** The value under `key`, made if there is none. */
export function entry<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) entry(groups, keyOf(item), () => []).push(item);
  return groups;
}

export function count<Key>(counts: Map<Key, number>, key: Key, by = 1): void {
  counts.set(key, (counts.get(key) ?? 0) + by);
}

export const largestFirst = <Key>(counts: Iterable<[Key, number]>): [Key, number][] =>
  [...counts].sort((a, b) => b[1] - a[1]);

/** NaN when there are no values. */
export function quantile(values: readonly number[], share: number): number {
  return Float64Array.from(values).sort()[Math.round((values.length - 1) * share)] ?? Number.NaN;
}
