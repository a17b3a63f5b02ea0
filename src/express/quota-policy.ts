import type { Request, Response } from 'express';
import { MAX_LIMIT, type RateLimitSettings } from '../config/rate-limit-options.js';
import { formatRateLimitPolicy } from '../headers/write-rate-limit.js';
import type { QuotaDecision, QuotaTerms } from '../policy/quota.js';
import { memoryLimiter } from '../stores/memory-limiter.js';
import { type Limiter, quotaName, type Store, type StoredQuota } from '../stores/store.js';
import { countFallback, storeFallbacks } from '../telemetry/store-metrics.js';
import { isYes, isYesOrWarn, wrongResult } from './callback-result.js';
import { callerKey } from './caller-key.js';
import { whenServed } from './response-end.js';

const OWNER = 'rateLimit()';
export const DEFAULT_NAME = 'default';

const UNMEASURED_HOLD_MS = 1000;
const MAX_SLOT_WAIT_MS = 10_000;

const unnamed = new WeakMap<Store, Set<string>>();

/** Two such limiters count apart until they are given a store, so that they then count together is a surprise. */
function reportLookalike(store: Store, quota: StoredQuota): void {
  const seen = unnamed.get(store) ?? new Set();
  if (seen.has(quotaName(quota))) {
    process.emitWarning(
      `${OWNER}: two limiters with one store, the same numbers and no "name" share their counts. Name them apart, or alike if that is meant.`,
      { code: 'STORMBRAKE_SHARED_QUOTA' },
    );
  }
  unnamed.set(store, seen.add(quotaName(quota)));
}

/** One limit of a rateLimit(). */
export class QuotaPolicy {
  readonly windowMs: number;
  readonly limiter: Limiter;
  readonly #quota: StoredQuota;
  #local: Limiter | undefined;
  #meanHoldMs: number | undefined;
  #field = { limit: -1, text: '' };

  constructor(
    readonly name: string,
    readonly settings: RateLimitSettings,
  ) {
    const { algorithm, limit, windowMs = 0, store } = settings;
    // Without a name, only its limit tells a policy from another with the same window. A name outlives a new limit.
    const id = settings.name === undefined && typeof limit === 'number' ? `${name}=${limit}` : name;
    this.windowMs = windowMs;
    this.#quota = { id, algorithm, windowMs };
    this.limiter = store?.limiter(this.#quota) ?? this.local;
    if (!store) return;
    storeFallbacks();
    if (settings.name === undefined) reportLookalike(store, this.#quota);
  }

  get local(): Limiter {
    this.#local ??= memoryLimiter(this.#quota);
    return this.#local;
  }

  /** Nobody knows when a slot will be free, so a refusal names the time for which one is usually held. */
  get slotWaitMs(): number {
    return Math.min(MAX_SLOT_WAIT_MS, this.#meanHoldMs ?? UNMEASURED_HOLD_MS);
  }

  /** Its member of RateLimit-Policy. */
  field(limit: number): string {
    if (this.#field.limit !== limit) {
      this.#field = { limit, text: formatRateLimitPolicy(this.name, { limit, windowMs: this.windowMs }) };
    }
    return this.#field.text;
  }

  slotHeld(forMs: number): void {
    this.#meanHoldMs = (this.#meanHoldMs ?? forMs) * 0.9 + forMs * 0.1;
  }

  /** Asks the application's functions, and takes nothing yet. Undefined if the request is not limited. */
  assess(req: Request): Charge | undefined {
    const { settings } = this;
    if (settings.skip && isYes(OWNER, 'skip', settings.skip(req))) return undefined;
    const limit =
      typeof settings.limit === 'number' ? settings.limit : Math.floor(amount('limit', settings.limit(req)));
    const cost = typeof settings.cost === 'number' ? settings.cost : Math.ceil(amount('cost', settings.cost(req)));
    if (limit === Infinity || cost === 0) return undefined;
    return new Charge(this, callerKey(req, settings.key?.(req)), cost, Math.min(limit, MAX_LIMIT), settings.mode());
  }
}

function amount(option: string, result: unknown): number {
  if (typeof result === 'number' && result >= 0) return result;
  throw wrongResult(OWNER, option, result, 'a number of at least 0');
}

/** Why a policy turns a request away: its quota is spent, could never hold the cost, or cannot be looked up. */
export type Objection = 'spent' | 'too-costly' | 'store-failed';

/** What one request takes from one policy. */
export class Charge implements QuotaTerms {
  decision: QuotaDecision | undefined;
  objection: Objection | undefined;
  #takenFrom: Limiter | undefined;

  constructor(
    readonly policy: QuotaPolicy,
    private readonly key: string,
    readonly cost: number,
    readonly limit: number,
    readonly shadow: boolean,
  ) {}

  get windowMs(): number {
    return this.policy.windowMs;
  }

  get waitMs(): number {
    return this.decision?.resetMs || this.policy.slotWaitMs;
  }

  /** Returns a promise only if the store did. */
  take(limiter = this.policy.limiter): Promise<void> | undefined {
    if (this.cost > this.limit) {
      this.objection = 'too-costly';
      return undefined;
    }
    const decision = limiter.take(this.key, this.cost, this.limit);
    if (!('then' in decision)) return this.#decided(limiter, decision);
    return decision.then(
      (settled) => this.#decided(limiter, settled),
      () => this.#storeFailed(),
    );
  }

  giveBack(): void {
    const { decision } = this;
    if (!this.#takenFrom || !decision) return;
    this.#takenFrom.giveBack(this.key, this.cost, decision.ticket);
    this.#takenFrom = undefined;
    this.decision = { ...decision, remaining: decision.remaining + this.cost };
  }

  /** The request goes on. A slot comes back when it has been served, and so does a cost that `refund` forgives. */
  keep(req: Request, res: Response): void {
    const { policy } = this;
    const { algorithm, refund, abandonedMs } = policy.settings;
    if (!this.#takenFrom) return;
    if (algorithm === 'concurrency') {
      const takenAtMs = performance.now();
      whenServed(req, res, abandonedMs, () => {
        policy.slotHeld(performance.now() - takenAtMs);
        this.giveBack();
      });
    } else if (refund) {
      whenServed(req, res, abandonedMs, (answered) => {
        if (answered && isYesOrWarn(OWNER, 'refund', () => refund(req, res))) this.giveBack();
      });
    }
  }

  #decided(limiter: Limiter, decision: QuotaDecision): undefined {
    this.decision = decision;
    if (decision.allowed) this.#takenFrom = limiter;
    else this.objection = 'spent';
  }

  #storeFailed(): void {
    countFallback('quota');
    const { whenStoreFails } = this.policy.settings;
    if (whenStoreFails === 'local') this.take(this.policy.local);
    else if (whenStoreFails === 'refuse') this.objection = 'store-failed';
  }
}
