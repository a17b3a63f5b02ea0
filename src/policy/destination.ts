import type { LRUCache } from 'lru-cache';
import { Budget, type BudgetRules } from './budget.js';
import { growingLru } from './lru.js';
import type { GateRules } from './pacing/gate.js';
import { Gates } from './pacing/gates.js';
import type { TakeToken } from './pacing/shared-drain.js';
import { Parking } from './parking.js';
import type { Runtime } from './runtime.js';

const MAX_TROUBLED_ROUTES = 256;
const USUAL_WEIGHT = 0.05;
const SLOW_CREDIT = 0.1;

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
  /** How long replies take while nothing is parked. */
  usualMs = 0;
  #replies = 0;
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
    this.#routes ??= growingLru(MAX_TROUBLED_ROUTES);
    const route = this.#routes.get(target.route) ?? new Parking(this.runtime, this.budget);
    this.#routes.set(target.route, route);
    route.fault(nowMs);
    this.whole.fault(nowMs);
  }

  /**
   * A parked call's reply frees its place for the next, and a prompt reply adds a place. So the ramp doubles each round
   * trip, but all but stops growing as soon as it makes the server slow.
   */
  good(target: Target, nowMs: number, tookMs: number, timeoutMs: number, wasParked: boolean): void {
    if (this.parked === 0) this.usualMs += (tookMs - this.usualMs) * Math.max(USUAL_WEIGHT, 1 / ++this.#replies);
    const prompt = tookMs < (this.usualMs + timeoutMs) / 2;
    const credits = Number(wasParked) + (prompt ? 1 : SLOW_CREDIT);
    this.whole.good(nowMs, credits);
    const route = this.troubled(target);
    route?.good(nowMs, credits);
    if (route?.idle) this.#routes?.delete(target.route);
  }
}
