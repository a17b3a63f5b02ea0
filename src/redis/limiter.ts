import type { QuotaDecision } from '../policy/quota.js';
import { digest, uniqueToken } from '../stores/digest.js';
import { type Limiter, quotaName, type StoredQuota } from '../stores/store.js';
import type { Link, StoreUnavailable } from './link.js';
import { QUOTA_SCRIPT } from './quota-script.js';
import type { Reply } from './script.js';
import { SLOT_SCRIPT } from './slot-script.js';

function toDecision([allowed, remaining, resetMs, ticket]: Reply): QuotaDecision {
  return {
    allowed: Number(allowed) === 1,
    remaining: Number(remaining),
    resetMs: Number(resetMs),
    ticket: Number(ticket),
  };
}

function rateLimiter(link: Link, prefix: string, { algorithm, windowMs }: StoredQuota): Limiter {
  const shape = `${algorithm} ${windowMs}`;
  return {
    take: (key, cost, limit) =>
      link.run(QUOTA_SCRIPT, prefix + digest(key), [`take ${shape} ${cost} ${limit}`]).then(toDecision),
    giveBack(key, cost, ticket) {
      // Not repeated, since it may have run. At worst the caller stays charged.
      link.run(QUOTA_SCRIPT, prefix + digest(key), [`give ${shape} ${cost} ${ticket}`]).catch(() => {});
    },
  };
}

interface Slot {
  readonly key: string;
  readonly name: string;
}

class SlotLimiter implements Limiter {
  readonly #held = new Map<number, Slot>();
  #tickets = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly link: Link,
    private readonly prefix: string,
    private readonly leaseMs: number,
  ) {}

  async take(key: string, cost: number, limit: number): Promise<QuotaDecision> {
    const slot = { key: this.prefix + digest(key), name: `${cost}:${uniqueToken()}` };
    const reply = await this.link.run(SLOT_SCRIPT, slot.key, this.#args('take', slot, limit)).catch((error) => {
      (error as StoreUnavailable).settled?.then(() => this.#free(slot));
      throw error;
    });
    const decision = toDecision([...reply, 0, ++this.#tickets]);
    if (decision.allowed) {
      this.#held.set(decision.ticket, slot);
      this.#timer ??= setInterval(() => this.#renew(), this.leaseMs / 3).unref();
    }
    return decision;
  }

  giveBack(_key: string, _cost: number, ticket: number): void {
    const slot = this.#held.get(ticket);
    this.#held.delete(ticket);
    if (slot) this.#free(slot);
  }

  #free(slot: Slot): void {
    this.link.deliver(SLOT_SCRIPT, slot.key, this.#args('give', slot), this.leaseMs);
  }

  #renew(): void {
    for (const slot of this.#held.values()) {
      this.link.run(SLOT_SCRIPT, slot.key, this.#args('renew', slot)).catch(() => {});
    }
    if (this.#held.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #args(verb: 'take' | 'renew' | 'give', { name }: Slot, limit = 0): string[] {
    return [`${verb} ${this.leaseMs} ${limit} ${name}`];
  }
}

export function redisLimiter(link: Link, storePrefix: string, quota: StoredQuota, slotLeaseMs: number): Limiter {
  const prefix = `${storePrefix}quota:v1:${quotaName(quota)}:`;
  return quota.algorithm === 'concurrency'
    ? new SlotLimiter(link, prefix, slotLeaseMs)
    : rateLimiter(link, prefix, quota);
}
