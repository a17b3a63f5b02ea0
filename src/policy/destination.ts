import { LRUCache } from 'lru-cache';
import { Budget, type BudgetRules } from './budget.js';
import { Parking } from './parking.js';
import type { Runtime } from './runtime.js';

const MAX_TROUBLED_ROUTES = 256;

export interface DestinationRules {
  readonly budget: BudgetRules | false;
  /** The most calls that may be parked at once; 0 turns parking off. */
  readonly maxParked: number;
}

/** Where a request is going. The route is read only when the destination has troubled routes, so it can be lazy. */
export interface Target {
  readonly destination: Destination;
  readonly route: string;
}

/** What one client knows about one origin, or one named group of origins. */
export class Destination {
  readonly budget: Budget | undefined;
  /** The destination taken as one route. It catches an outage spread over too many routes to trip any of them. */
  readonly whole: Parking;
  inFlight = 0;
  parked = 0;
  /** The quota left, as the provider last reported it. */
  quotaRemaining: number | undefined;
  #routes: LRUCache<string, Parking> | undefined;

  constructor(
    readonly name: string,
    readonly rules: DestinationRules,
    private readonly runtime: Runtime,
  ) {
    this.budget = rules.budget ? new Budget(rules.budget, runtime.now()) : undefined;
    this.whole = new Parking(runtime);
  }

  /** The route's record, which exists only from a fault until it has recovered. */
  troubled(target: Target): Parking | undefined {
    return this.#routes?.size ? this.#routes.get(target.route) : undefined;
  }

  sent(target: Target, nowMs: number): void {
    this.whole.sent(nowMs);
    this.troubled(target)?.sent(nowMs);
  }

  fault(target: Target, nowMs: number): void {
    if (this.rules.maxParked === 0) return;
    this.#routes ??= new LRUCache({ max: MAX_TROUBLED_ROUTES });
    const route = this.#routes.get(target.route) ?? new Parking(this.runtime);
    this.#routes.set(target.route, route);
    route.fault(nowMs);
    this.whole.fault(nowMs);
  }

  good(target: Target, nowMs: number, credits: number): void {
    this.whole.good(nowMs, credits);
    const route = this.troubled(target);
    route?.good(nowMs, credits);
    if (route?.idle) this.#routes?.delete(target.route);
  }
}
