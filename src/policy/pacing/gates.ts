import type { LRUCache } from 'lru-cache';
import { growingLru } from '../lru.js';
import type { Runtime } from '../runtime.js';
import { Gate, type GateRules } from './gate.js';
import type { TakeToken } from './shared-drain.js';

const MAX_PARTITIONS = 10_000;
const SWEEP_MS = 10_000;

/** A destination's gates, one for each partition. There are none until a limit is stated, reported or run into. */
export class Gates {
  readonly stated: boolean;
  #recent: LRUCache<string, Gate> | undefined;
  /** Gates that were crowded out while they held calls. */
  readonly #busy = new Map<string, Gate>();
  #sweepAtMs = 0;

  constructor(
    private readonly rules: GateRules,
    private readonly runtime: Runtime,
    private readonly sharedRate?: (partition: string) => TakeToken,
  ) {
    this.stated = rules.maxConcurrent !== undefined || rules.rate !== undefined;
  }

  get queued(): number {
    return this.#all().reduce((total, gate) => total + gate.queued, 0);
  }

  /** The lowest limit of this kind that any partition or route has run into; undefined if none has. */
  tightest(kind: 'perSecond' | 'concurrency'): number | undefined {
    const limits = this.#all().flatMap((gate) => gate.lines.all().flatMap(({ pacer }) => pacer.learned[kind] ?? []));
    return limits.length > 0 ? limits.reduce((one, other) => Math.min(one, other)) : undefined;
  }

  /** The partition is read only if there is a gate to look for, so it can be lazy. */
  find(target: { readonly partition: string }): Gate | undefined {
    if (!this.#recent) return undefined;
    this.#sweep(this.runtime.now());
    return this.#recent?.get(target.partition) ?? this.#busy.get(target.partition);
  }

  open(target: { readonly partition: string }): Gate {
    const known = this.find(target);
    if (known) return known;
    const gate = new Gate(this.rules, this.runtime, this.sharedRate?.(target.partition));
    this.#recent ??= growingLru<Gate>(MAX_PARTITIONS, (old, partition) => {
      if (old.busy) this.#busy.set(partition, old);
    });
    this.#recent.set(target.partition, gate);
    return gate;
  }

  #all(): Gate[] {
    this.#sweep(this.runtime.now());
    return [...(this.#recent?.values() ?? []), ...this.#busy.values()];
  }

  #sweep(nowMs: number): void {
    if (nowMs < this.#sweepAtMs || !this.#recent) return;
    this.#sweepAtMs = nowMs + SWEEP_MS;
    for (const [partition, gate] of this.#busy) if (!gate.busy) this.#busy.delete(partition);
    for (const [partition, gate] of [...this.#recent]) if (gate.forget(nowMs)) this.#recent.delete(partition);
    if (this.#recent.size + this.#busy.size === 0) this.#recent = undefined;
  }
}
