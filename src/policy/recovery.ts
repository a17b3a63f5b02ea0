import type { Budget } from './budget.js';
import type { Call } from './call.js';
import { isNearlySpent, type Outcome } from './decide.js';
import type { Destination, Target } from './destination.js';
import type { Departure, Parked, Parking } from './parking.js';
import type { Runtime } from './runtime.js';
import type { StopReason } from './vocabulary.js';
import type { Resume } from './waits.js';

const MAX_PARKED_MS = 5000;
/** A shorter run of faults is as likely to be one bad shard, which is no reason to hold a first attempt. */
const HOLD_BULK_AFTER_MS = 1000;

const hasRoom = (destination: Destination): boolean => destination.parked < destination.rules.maxParked;

/** One call's dealings with the retry budget and with parking. A call that meets no trouble has none. */
export class Recovery {
  budgetSpent = 0;
  /** How the current attempt left parking, if it did. */
  departed: { readonly from: Parking; readonly as: Departure } | undefined;
  #loan: Budget | undefined;
  #parkedMs = 0;

  /** `enforce` says whether a reason to stop holds, which in shadow mode it does not. */
  constructor(
    private readonly call: Pick<Call, 'rules' | 'deadline' | 'waits' | 'attempts' | 'faults' | 'roomMs' | 'sentAtMs'>,
    private readonly runtime: Runtime,
    private readonly enforce: (reason: StopReason, target: Target) => boolean,
  ) {}

  /** Gives back what the attempt held. Without a target, it was never sent. */
  settle(outcome: Outcome, target: Target | undefined, nowMs: number): void {
    const { departed } = this;
    const loan = this.#loan;
    this.departed = this.#loan = undefined;
    loan?.settle(target !== undefined && outcome.class !== 'success', nowMs);
    if (departed?.as === 'probe') departed.from.probeEnded();
  }

  /** Parks a bulk first attempt if its route has been down for a while, and says whether it did. */
  holdsBulk(route: Parking, { destination }: Target, resume: Resume): boolean {
    if (route.downForMs(this.runtime.now()) < HOLD_BULK_AFTER_MS || !hasRoom(destination)) return false;
    const { rules, deadline, roomMs } = this.call;
    // In the end it is sent all the same: only one shard of the route may be down, and not this call's.
    const keptMs = Math.min(rules.attemptTimeoutMs, roomMs / 2);
    this.#park(route, destination, deadline.lastSendAtMs - keptMs, () => resume(), resume);
    return true;
  }

  /** How a retry can go on: after parking, on a token, or not at all. */
  wayOn(target: Target): Parking | 'token' | 'budget' {
    const { destination } = target;
    const route = destination.troubled(target);
    if (route?.down) return route;
    if (destination.budget?.canLend(this.runtime.now(), destination.inFlight) !== false) return 'token';
    // A call that failed in the outage but was still backing off at its end joins the ramp with those that had parked.
    const { whole } = destination;
    return whole.down || this.call.sentAtMs < whole.recoveredAtMs ? whole : 'budget';
  }

  /** Resumes a retry that has had its backoff, once the budget and the route allow it. */
  pass(target: Target, resume: Resume): void {
    const { destination } = target;
    const way = this.wayOn(target);
    if (way === 'token') {
      this.#borrow(destination);
      resume();
    } else if (!this.enforce(way === 'budget' ? way : 'route-down', target)) resume();
    else if (way === 'budget') resume(way);
    else if (!hasRoom(destination)) resume('queue-full');
    else this.#parkRetry(way, target, resume);
  }

  #parkRetry(way: Parking, target: Target, resume: Resume): void {
    const patienceMs = this.call.rules.priority === 'bulk' ? Infinity : MAX_PARKED_MS - this.#parkedMs;
    const { destination } = target;
    const nowMs = this.runtime.now();
    const untilMs = Math.min(this.call.deadline.lastTurnAtMs(destination.usualMs, nowMs), nowMs + patienceMs);
    const expired = (): void => {
      // The route may be back, with the ramp yet to reach this call.
      const rescued = !way.down && this.wayOn(target) === 'token';
      if (rescued) this.#borrow(destination);
      resume(rescued ? undefined : 'route-down');
    };
    this.#park(way, destination, untilMs, expired, resume);
  }

  #borrow({ budget }: Destination): void {
    if (!budget) return;
    budget.lend();
    this.#loan = budget;
    this.budgetSpent++;
  }

  #park(parking: Parking, destination: Destination, expiresAtMs: number, expired: () => void, resume: Resume): void {
    const parkedAtMs = this.runtime.now();
    const done = this.call.waits.start({ source: 'recovery', destination }, resume, () => {
      destination.parked--;
      parking.cancel(parked);
    });
    const parked: Parked = {
      expiresAtMs,
      attempts: this.call.attempts,
      nearlySpent: isNearlySpent(this.call, this.call.rules),
      leave: (departure) => {
        destination.parked--;
        this.#parkedMs += this.runtime.now() - parkedAtMs;
        done();
        if (departure === 'expired') return expired();
        this.departed = { from: parking, as: departure };
        resume();
      },
    };
    destination.parked++;
    parking.park(parked);
  }
}
