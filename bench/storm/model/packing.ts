/** Splits items, in order, into groups that each weigh at most `capacity`. One that is too heavy goes alone. */
export function pack<Item>(items: readonly Item[], weigh: (item: Item) => number, capacity: number): Item[][] {
  const groups: Item[][] = [];
  let weight = Infinity;
  for (const item of items) {
    if (weight + weigh(item) > capacity) {
      groups.push([]);
      weight = 0;
    }
    groups.at(-1)?.push(item);
    weight += weigh(item);
  }
  return groups;
}
