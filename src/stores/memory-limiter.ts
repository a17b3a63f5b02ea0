import type { LRUCache } from 'lru-cache';
import { growingLru } from '../policy/lru.js';
import type { Allowance, QuotaDecision } from '../policy/quota.js';
import { QuotaBucket } from '../policy/quota-bucket.js';
import { QuotaWindow } from '../policy/quota-window.js';
import { digest } from './digest.js';
import type { Limiter, StoredQuota } from './store.js';

export const DEFAULT_MAX_KEYS = 100_000;

/** A key may be a caller's own text, so a longer one is kept as its hash. */
const MAX_KEY_LENGTH = 64;
const shorten = (key: string): string => (key.length > MAX_KEY_LENGTH ? digest(key) : key);

type Tier = LRUCache<string, Allowance>;

/**
 * Forgetting a key hands it a fresh quota, so keys are ranked by what that would give away. A flood of new keys then
 * pushes out only its own kind.
 */
class RateLimiter implements Limiter {
  readonly #light: Tier;
  /** More than half of the quota is used. */
  readonly #heavy: Tier;
  /** Refused, and not since back under half. */
  readonly #limited: Tier;
  readonly #tiers: readonly Tier[];

  constructor(
    private readonly quota: StoredQuota,
    private readonly maxKeys: number,
    private readonly now: () => number,
  ) {
    this.#light = growingLru(maxKeys);
    this.#heavy = growingLru(maxKeys);
    this.#limited = growingLru(maxKeys);
    this.#tiers = [this.#light, this.#heavy, this.#limited];
  }

  take(fullKey: string, cost: number, limit: number): QuotaDecision {
    const key = shorten(fullKey);
    const nowMs = this.now();
    let from: Tier | undefined;
    let allowance: Allowance | undefined;
    for (const tier of this.#tiers) {
      allowance = tier.get(key);
      if (!allowance) continue;
      from = tier;
      break;
    }
    allowance ??= this.#admitKey(nowMs);

    const decision = allowance.take({ limit, windowMs: this.quota.windowMs }, cost, nowMs);
    let to = this.#limited;
    if (decision.allowed && decision.remaining * 2 >= limit) to = this.#light;
    else if (decision.allowed && from !== this.#limited) to = this.#heavy;
    if (to !== from) {
      from?.delete(key);
      to.set(key, allowance);
    }
    return decision;
  }

  giveBack(fullKey: string, cost: number, ticket: number): void {
    const key = shorten(fullKey);
    for (const tier of this.#tiers) tier.peek(key)?.giveBack(this.quota.windowMs, cost, ticket);
  }

  #admitKey(nowMs: number): Allowance {
    if (this.#light.size + this.#heavy.size + this.#limited.size >= this.maxKeys) {
      const stale = (tier: Tier): boolean =>
        tier.size > 0 && (tier.rvalues().next().value as Allowance).idleAtMs <= nowMs;
      // Each rank keeps a quarter of the room, or newcomers would be forgotten before they could reach their limit.
      const crowded = (tier: Tier): boolean => tier.size > this.maxKeys / 4;
      (this.#tiers.findLast(stale) ?? this.#tiers.find(crowded))?.pop();
    }
    const { algorithm } = this.quota;
    return algorithm === 'token-bucket' ? new QuotaBucket() : new QuotaWindow(algorithm === 'sliding-window');
  }
}

/** A key exists only while it holds a slot, so open requests bound the map and nothing need be forgotten. */
class SlotLimiter implements Limiter {
  readonly #held = new Map<string, number>();

  take(fullKey: string, cost: number, limit: number): QuotaDecision {
    const key = shorten(fullKey);
    let held = this.#held.get(key) ?? 0;
    const allowed = held + cost <= limit;
    if (allowed) {
      held += cost;
      this.#held.set(key, held);
    }
    return { allowed, remaining: Math.max(0, limit - held), resetMs: 0, ticket: 0 };
  }

  giveBack(fullKey: string, cost: number): void {
    const key = shorten(fullKey);
    const held = (this.#held.get(key) ?? 0) - cost;
    if (held > 0) this.#held.set(key, held);
    else this.#held.delete(key);
  }
}

export function memoryLimiter(
  quota: StoredQuota,
  maxKeys = DEFAULT_MAX_KEYS,
  now = (): number => performance.now(),
): Limiter {
  return quota.algorithm === 'concurrency' ? new SlotLimiter() : new RateLimiter(quota, maxKeys, now);
}
