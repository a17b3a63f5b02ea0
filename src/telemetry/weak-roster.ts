/** The things that gauges read. They are held weakly, so that one which the application drops is collected. */
export class WeakRoster<Member extends object> {
  readonly #references = new Set<WeakRef<Member>>();
  readonly #collected = new FinalizationRegistry<WeakRef<Member>>((reference) => this.#references.delete(reference));

  add(member: Member): void {
    const reference = new WeakRef(member);
    this.#references.add(reference);
    this.#collected.register(member, reference);
  }

  live(): Member[] {
    return [...this.#references].flatMap((reference) => reference.deref() ?? []);
  }
}
