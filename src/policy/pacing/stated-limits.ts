import type { Demand } from './demand.js';
import { EvenPace } from './even-pace.js';
import { type Rate, StatedRate } from './stated-rate.js';

export interface Limits {
  readonly maxConcurrent?: number | undefined;
  readonly rate?: Rate | undefined;
}

const MIN_BULK_SHARE = 0.2;
const PLACES_KEPT_SHARE = 0.4;

/** Bulk work always leaves a few tokens, for a customer who comes unannounced. */
const mostForBulk = (limit: number): number => limit - Math.round(limit / 20);

/** The limits that the user stated, with a cap on what bulk work may take of each. */
export class StatedLimits {
  running = 0;
  #bulkRunning = 0;
  readonly #maxConcurrent: number;
  readonly #rate: StatedRate | undefined;
  readonly #bulkPace = new EvenPace();

  constructor(
    { maxConcurrent = Infinity, rate }: Limits,
    private readonly demand: Demand,
  ) {
    this.#maxConcurrent = maxConcurrent;
    this.#rate = rate && new StatedRate(rate);
  }

  get fullAtMs(): number {
    return this.#rate?.fullAtMs ?? -Infinity;
  }

  hasPlace(bulk: boolean, nowMs: number): boolean {
    const max = this.#maxConcurrent;
    if (max === Infinity) return true;
    const kept = bulk && this.demand.present(nowMs) ? Math.min(max - 1, Math.ceil(max * PLACES_KEPT_SHARE)) : 0;
    return this.running < max && this.#bulkRunning < max - kept;
  }

  /** The soonest that the rate has a token for a request with `ahead` others before it. */
  tokenAtMs(bulk: boolean, nowMs: number, ahead = 0): number {
    const rate = this.#rate;
    if (!rate || !bulk) return rate?.readyAtMs(nowMs, ahead) ?? nowMs;
    const most = mostForBulk(rate.limit);
    const pacedAtMs = Math.max(nowMs, this.#bulkPace.readyAtMs) + (ahead * rate.periodMs) / most;
    return Math.max(pacedAtMs, rate.readyAtMs(nowMs, 0, most));
  }

  take(bulk: boolean, nowMs: number): void {
    const rate = this.#rate;
    this.running++;
    rate?.take();
    if (bulk) this.#bulkRunning++;
    if (!bulk || !rate) return;
    // Evenly: a burst would take tokens that are then gone for a whole window, whoever comes to need them.
    const spare = Math.max(rate.limit * MIN_BULK_SHARE, rate.limit - this.demand.reserve(nowMs, rate.periodMs));
    this.#bulkPace.take(nowMs, rate.periodMs / Math.min(spare, mostForBulk(rate.limit)));
  }

  arrived(nowMs: number): void {
    this.#rate?.arrived(nowMs);
  }

  release(bulk: boolean): void {
    this.running--;
    if (bulk) this.#bulkRunning--;
  }
}
