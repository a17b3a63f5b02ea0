// Timing decides which call meets which fault, so a seed could not make a run repeatable.
export const chance = (share: number): boolean => Math.random() < share;
export const below = (limit: number): number => Math.floor(Math.random() * limit);
export const oneOf = <Item>(items: readonly Item[]): Item => items[below(items.length)] as Item;

/** Picks names in proportion to their weights. */
export function weighted<Name extends string>(weights: Readonly<Record<Name, number>>): () => Name {
  const urn = (Object.keys(weights) as Name[]).flatMap((name) => Array<Name>(weights[name]).fill(name));
  return () => oneOf(urn);
}

export class Tally extends Map<string, number> {
  add(name: string): void {
    this.set(name, this.of(name) + 1);
  }

  of(name: string): number {
    return this.get(name) ?? 0;
  }

  override toString(): string {
    return [...this]
      .sort(([, a], [, b]) => b - a)
      .map(([name, count]) => `${name} ${count.toLocaleString('en')}`)
      .join(', ');
  }
}
