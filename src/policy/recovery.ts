import type { Budget } from './budget.js';
import type { Call } from './call.js';
import { isNearlySpent, type Outcome, type Retry } from './decide.js';
import type { Destination, Target } from './destination.js';
import { type Departure, LAST_CHANCE_NEEDS_MS, type Parked, type Parking } from './parking.js';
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
  #firstFault: { target: Target; atMs: number } | undefined;

  /** `enforce` says whether a reason to stop holds, which in shadow mode it does not. */
  constructor(
    private readonly call: Pick<Call, 'rules' | 'deadline' | 'waits' | 'attempts' | 'faults' | 'roomMs' | 'sentAtMs'>,
    private readonly runtime: Runtime,
    private readonly enforce: (reason: StopReason, target: Target) => boolean,
  ) {}

  get inOutage(): boolean {
    const { maxAttempts, backoff, priority } = this.call.rules;
    // A user who has set the attempts, or capped the waits at less than parking takes, gets just that.
    if (!this.#firstFault || maxAttempts !== undefined || backoff.capMs < MAX_PARKED_MS) return false;
    const { target, atMs } = this.#firstFault;
    // Parked bulk work keeps its last attempt for minutes, so it needs the one before to find that a short outage is over.
    if (priority === 'bulk' && target.destination.troubled(target)?.down) return false;
    return target.destination.seemsDownSince(target, atMs);
  }

  faulted(target: Target, nowMs: number): void {
    this.#firstFault ??= { target, atMs: nowMs };
  }

  /** Gives back what the attempt held. Without a target, it was never sent. */
  settle(outcome: Outcome, target: Target | undefined, nowMs: number): void {
    const { departed } = this;
    const loan = this.#loan;
    this.departed = this.#loan = undefined;
    loan?.settle(target !== undefined && outcome.class !== 'success', nowMs);
    if (loan && outcome.class === 'success') target?.destination.retryWorked();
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
  pass(target: Target, retry: Retry, resume: Resume): void {
    const { destination } = target;
    const way = this.wayOn(target);
    const route = destination.troubled(target);
    const patienceMs = MAX_PARKED_MS - this.#parkedMs;
    if (way === 'token' && route && this.#keepsLastAttempt(destination, retry)) {
      this.#parkRetry(route, target, patienceMs, resume);
    } else if (way === 'token') {
      this.#borrow(destination);
      resume();
    } else if (!this.enforce(way === 'budget' ? way : 'route-down', target)) resume();
    else if (way === 'budget') resume(way);
    else if (!hasRoom(destination)) resume('queue-full');
    else this.#parkRetry(way, target, this.call.rules.priority === 'bulk' ? Infinity : patienceMs, resume);
  }

  /**
   * A client that calls seldom never sees enough faults to take a route for down, and would spend its attempts in the
   * first moment of an outage. So it keeps the last one, as a parked call does. A server's hint has said when to return.
   */
  #keepsLastAttempt(destination: Destination, { source }: Retry): boolean {
    const { rules, roomMs } = this.call;
    const mayPark = !rules.shadow && hasRoom(destination) && roomMs > LAST_CHANCE_NEEDS_MS;
    return mayPark && source === 'backoff' && this.inOutage && this.#nearlySpent;
  }

  get #nearlySpent(): boolean {
    return isNearlySpent({ faults: this.call.faults, inOutage: this.inOutage }, this.call.rules);
  }

  #parkRetry(way: Parking, target: Target, patienceMs: number, resume: Resume): void {
    const { destination } = target;
    const nowMs = this.runtime.now();
    const untilMs = Math.min(this.call.deadline.lastTurnAtMs(destination.usualMs, nowMs), nowMs + patienceMs);
    const expired = (): void => {
      const patient = way.down && this.call.rules.priority === 'bulk';
      if (patient && patienceMs < Infinity) {
        this.#parkRetry(way, target, Infinity, resume);
        return;
      }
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
      nearlySpent: this.#nearlySpent,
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
