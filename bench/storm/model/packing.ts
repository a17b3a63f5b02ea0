/**
 * Splits items, in order, into groups that each weigh at most `capacity` and hold one kind. An item that is too heavy
 * goes alone.
 */
export function pack<Item>(
  items: readonly Item[],
  weigh: (item: Item) => number,
  kindOf: (item: Item) => unknown,
  capacity: number,
): Item[][] {
  const groups: Item[][] = [];
  let weight = 0;
  for (const item of items) {
    const last = groups.at(-1)?.at(-1);
    if (last === undefined || kindOf(last) !== kindOf(item) || weight + weigh(item) > capacity) {
      groups.push([]);
      weight = 0;
    }
    groups.at(-1)?.push(item);
    weight += weigh(item);
  }
  return groups;
}
