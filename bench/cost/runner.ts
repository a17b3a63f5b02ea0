import { Child } from '../storm/run/child.js';
import type { Variant } from './row.js';
import { Sender } from './sender.js';
import type { Brief, Order, Reading } from './subject.js';

/** The parent's handle on one variant's process. */
export class Runner {
  readonly #child: Child;
  #sender: Sender | undefined;

  constructor(
    readonly brief: Brief,
    private readonly variant: Variant,
  ) {
    this.#child = new Child(new URL('./subject.js', import.meta.url).href, brief);
  }

  async ready(): Promise<void> {
    const { origin } = await this.#named(this.#child.next<{ origin: string }>());
    if (!('load' in this.variant)) return;
    this.#sender = new Sender(origin, this.variant.load);
    await this.#named(this.#sender.send(20, false));
  }

  /** The cost of each of `count` units. */
  async round(count: number, weighed = false): Promise<Reading> {
    let [before, after] = await this.order(this.#sender ? { kind: 'read' } : { kind: 'work', count, weighed });
    if (this.#sender) {
      await this.#named(this.#sender.send(count, true));
      [after] = await this.order({ kind: 'read' });
    }
    const each = (key: keyof Reading): number => (after[key] - before[key]) / count;
    return { cpuUs: each('cpuUs'), wallUs: each('wallUs'), heldBytes: each('heldBytes') };
  }

  order(order: Order): Promise<[Reading, Reading]> {
    this.#child.send(order);
    return this.#named(this.#child.next());
  }

  end(): Promise<void> {
    this.#sender?.close();
    return this.#child.end();
  }

  #named<Value>(promise: Promise<Value>): Promise<Value> {
    return promise.catch((cause: Error) => {
      throw new Error(`${this.brief.row}, ${this.brief.variant}: ${cause.message}`, { cause });
    });
  }
}
