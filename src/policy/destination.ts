import { LRUCache } from 'lru-cache';
import { Budget, type BudgetRules } from './budget.js';
import type { GateRules } from './pacing/gate.js';
import { Gates } from './pacing/gates.js';
import type { TakeToken } from './pacing/shared-drain.js';
import { Parking } from './parking.js';
import type { Runtime } from './runtime.js';

const MAX_TROUBLED_ROUTES = 256;

export interface DestinationRules extends GateRules {
  readonly budget: BudgetRules | false;
  /** The most calls that may be parked at once; 0 turns parking off. */
  readonly maxParked: number;
}

/** Where a request is going. The route and the partition are read only while the destination needs them, so they can be lazy. */
export interface Target {
  readonly destination: Destination;
  readonly route: string;
  /** Whose quota the request draws on. */
  readonly partition: string;
}

/** State that a store shares among processes. */
export interface Shared {
  readonly budget?: Budget | undefined;
  readonly rate?: ((partition: string) => TakeToken) | undefined;
}

/** What one client knows about one origin, or one named group of origins. */
export class Destination {
  readonly budget: Budget | undefined;
  /** The destination taken as one route. It catches an outage spread over too many routes to trip any of them. */
  readonly whole: Parking;
  readonly gates: Gates;
  inFlight = 0;
  parked = 0;
  /** The quota left, as the provider last reported it. */
  quotaRemaining: number | undefined;
  #routes: LRUCache<string, Parking> | undefined;

  constructor(
    readonly name: string,
    readonly rules: DestinationRules,
    private readonly runtime: Runtime,
    shared: Shared = {},
  ) {
    this.budget = shared.budget ?? (rules.budget ? new Budget(rules.budget, runtime.now()) : undefined);
    this.whole = new Parking(runtime, this.budget);
    this.gates = new Gates(rules, runtime, shared.rate);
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
    const route = this.#routes.get(target.route) ?? new Parking(this.runtime, this.budget);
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
