import type { Budget } from './budget.js';
import { Deadline, type Parent } from './deadline.js';
import {
  type Decision,
  decide,
  isNearlySpent,
  isWaitingTurn,
  type Outcome,
  type Retry,
  type RetryRules,
  stop,
} from './decide.js';
import type { Destination, Target } from './destination.js';
import type { Pass } from './pacing/gate.js';
import { type Clearance, Turn } from './pacing/turn.js';
import { type Departure, LAST_CHANCE_NEEDS_MS, type Parked, type Parking } from './parking.js';
import type { Runtime } from './runtime.js';
import type { Priority, StopReason } from './vocabulary.js';
import { type Resume, type WaitObserver, Waits } from './waits.js';

export interface CallRules extends RetryRules {
  readonly deadlineMs: number;
  readonly attemptTimeoutMs: number;
  readonly priority: Priority;
  readonly shadow: boolean;
}

export interface CallObserver extends WaitObserver {
  /** Shadow mode let a retry pass that `reason` would have held back. */
  wouldStop(reason: StopReason, destination: Destination): void;
}

const MAX_PARKED_MS = 5000;
/** A shorter run of faults is as likely to be one bad shard, which is no reason to hold a first attempt. */
const HOLD_BULK_AFTER_MS = 1000;
const REDIRECTED: Outcome = { class: 'success' };

/**
 * One call's life: when each attempt may go, and when to stop. The adapter drives it with
 * `admit`, `begin`, `end` and, after a decision to retry, `pause`; `close` gives back whatever it still holds.
 */
export class Call {
  readonly deadline: Deadline;
  readonly waits: Waits;
  attempts = 0;
  /** Attempts that were not merely told to wait their turn. */
  faults = 0;
  previousBackoffMs = 0;
  budgetSpent = 0;
  /** Every attempt so far was throttled or refused, so no handler has failed on this call. */
  onlyRefused = true;
  #parkedMs = 0;
  #sentAtMs = 0;
  #flight: { target: Target; sentAtMs: number } | undefined;
  #loan: Budget | undefined;
  #departed: { from: Parking; as: Departure } | undefined;
  #last: { target: Target; free: boolean } | undefined;
  #firstFault: { target: Target; atMs: number } | undefined;
  readonly #turn: Turn;

  constructor(
    readonly rules: CallRules,
    private readonly parent: Parent | undefined,
    private readonly runtime: Runtime,
    private readonly observer: CallObserver,
  ) {
    this.deadline = new Deadline(runtime.now(), rules.deadlineMs, parent);
    this.waits = new Waits(runtime, observer);
    this.#turn = new Turn(rules.priority, this.deadline, this.waits);
  }

  get roomMs(): number {
    return this.deadline.lastSendAtMs - this.runtime.now();
  }

  /** The current attempt is testing a route that is down. */
  get probing(): boolean {
    return this.#departed?.as === 'probe';
  }

  /** Never for a user who has set the attempts, or capped the waits at less than parking takes: they get just that. */
  get inOutage(): boolean {
    const { maxAttempts, backoff } = this.rules;
    const first = this.#firstFault;
    if (!first || maxAttempts !== undefined || backoff.capMs < MAX_PARKED_MS) return false;
    return first.target.destination.seemsDownSince(first.target, first.atMs);
  }

  get spread(): number {
    return this.#turn.spread;
  }

  /** The gate's leave for the request that was last admitted, if it went through one. */
  get pass(): Pass | undefined {
    return this.#turn.pass;
  }

  /** Asks to send a request now. After 'wait', and only then, `resume` is called. */
  admit(target: Target, resume: Resume): Clearance {
    if (this.#flight) this.#turn.end(REDIRECTED, this.#flight);
    if (this.rules.shadow) return 'go';
    const { destination } = target;
    const nowMs = this.runtime.now();
    const route = this.attempts === 0 && this.rules.priority === 'bulk' ? destination.troubled(target) : undefined;
    if (!route || route.downForMs(nowMs) < HOLD_BULK_AFTER_MS || !hasRoom(destination)) {
      return this.#turn.take(target, this.attempts, nowMs, resume);
    }
    const takeTurn: Resume = (reason) => {
      const clearance = reason ?? this.#turn.take(target, this.attempts, this.runtime.now(), resume);
      if (clearance !== 'wait') resume(clearance === 'go' ? undefined : clearance);
    };
    // In the end it is sent all the same: only one shard of the route may be down, and not this call's.
    const keptMs = Math.min(this.rules.attemptTimeoutMs, this.roomMs / 2);
    this.#park(route, destination, this.deadline.lastSendAtMs - keptMs, () => takeTurn(), takeTurn);
    return 'wait';
  }

  /** A request is on its way: a new attempt, or the current one following a redirect. */
  begin(target: Target): void {
    if (this.#flight) this.#flight.target.destination.inFlight--;
    else this.attempts++;
    this.#sentAtMs = this.runtime.now();
    this.#flight = { target, sentAtMs: this.#sentAtMs };
    target.destination.inFlight++;
    target.destination.sent(target, this.#flight.sentAtMs);
  }

  /** The attempt has ended, or the call failed before one began. */
  end(outcome: Outcome): Decision {
    const target = this.#land(outcome);
    const waitingTurn = isWaitingTurn(outcome);
    if (outcome.class !== 'success' || outcome.resend) {
      if (!waitingTurn) this.faults++;
      if (!waitingTurn && !outcome.refused && !outcome.resend) this.onlyRefused = false;
    }
    const decision = decide(outcome, this, this.rules, this.runtime.random);
    if (decision.kind !== 'retry' || !target) return decision;

    // Waiting out a server's own word on a quota is no storm. Nor is a throttle that names no time, while it is paced.
    const paced = outcome.class === 'throttled' && target.destination.rules.pacing;
    const free = outcome.resend === true || paced || (waitingTurn && Boolean(outcome.hintMs));
    this.#last = { target, free };
    this.previousBackoffMs = decision.backoffMs;
    if (outcome.resend) return decision;
    if (
      !waitingTurn &&
      this.parent?.servingRetry &&
      !this.parent.answered &&
      this.#enforce('serving-a-retry', target)
    ) {
      return stop('serving-a-retry');
    }
    // With nothing to wait for, fail now. A hinted wait is long enough for the budget to change.
    const hopeless = !free && decision.source === 'backoff' && !this.rules.shadow && this.#wayOn(target) === 'budget';
    return hopeless ? stop('budget') : decision;
  }

  /** Waits as `end` decided, then for the route if it is down. `resume` is never called from within this method. */
  pause(retry: Retry, resume: Resume): void {
    const { target, free } = this.#last as { target: Target; free: boolean };
    const source = retry.delayMs > 0 ? retry.source : undefined;
    const done = this.waits.start({ source, destination: target.destination }, resume, () => cancel());
    const cancel = this.runtime.at(this.runtime.now() + retry.delayMs, () => {
      done();
      if (free) resume();
      else this.#passBudget(target, retry, resume);
    });
  }

  close(): void {
    this.waits.interrupt();
    this.#land({ class: 'aborted' });
  }

  /** Tells the shared state how the attempt went, and gives back what it held. */
  #land(outcome: Outcome): Target | undefined {
    const flight = this.#flight;
    const departed = this.#departed;
    const nowMs = this.runtime.now();
    this.#flight = this.#departed = undefined;
    const onLoan = this.#loan !== undefined;
    this.#loan?.settle(flight !== undefined && outcome.class !== 'success', nowMs);
    this.#loan = undefined;
    if (departed?.as === 'probe') departed.from.probeEnded();
    this.#turn.end(outcome, flight);
    if (!flight) return undefined;

    const { target, sentAtMs } = flight;
    const { destination } = target;
    destination.inFlight--;
    if (outcome.class === 'success') destination.budget?.earn();
    if (outcome.class === 'success' && onLoan) destination.retryWorked();
    if (outcome.class === 'success' || outcome.class === 'terminal') {
      destination.good(target, nowMs, nowMs - sentAtMs, this.rules.attemptTimeoutMs, departed !== undefined);
    } else if (outcome.class !== 'aborted' && !isWaitingTurn(outcome) && !outcome.vetoed && !outcome.refused) {
      destination.fault(target, nowMs);
      this.#firstFault ??= { target, atMs: nowMs };
    }
    return target;
  }

  /** How a retry can go on: after parking, on a token, or not at all. */
  #wayOn(target: Target): Parking | 'token' | 'budget' {
    const { destination } = target;
    const route = destination.troubled(target);
    if (route?.down) return route;
    if (destination.budget?.canLend(this.runtime.now(), destination.inFlight) !== false) return 'token';
    // A call that failed in the outage but was still backing off at its end joins the ramp with those that had parked.
    const { whole } = destination;
    return whole.down || this.#sentAtMs < whole.recoveredAtMs ? whole : 'budget';
  }

  /**
   * A client that calls seldom never sees enough faults to take a route for down, and would spend its attempts in the
   * first moment of an outage. So it keeps the last one, as a parked call does. A server's hint has said when to return.
   */
  #keepsLastAttempt({ destination }: Target, { source }: Retry): boolean {
    const mayPark = !this.rules.shadow && hasRoom(destination) && this.roomMs > LAST_CHANCE_NEEDS_MS;
    return mayPark && source === 'backoff' && this.inOutage && isNearlySpent(this, this.rules);
  }

  #passBudget(target: Target, retry: Retry, resume: Resume): void {
    const { destination } = target;
    const way = this.#wayOn(target);
    const route = destination.troubled(target);
    if (way === 'token' && route && this.#keepsLastAttempt(target, retry)) {
      this.#parkRetry(route, target, MAX_PARKED_MS - this.#parkedMs, resume);
    } else if (way === 'token') {
      this.#borrow(destination);
      resume();
    } else if (!this.#enforce(way === 'budget' ? way : 'route-down', target)) resume();
    else if (way === 'budget') resume(way);
    else if (!hasRoom(destination)) resume('queue-full');
    else
      this.#parkRetry(way, target, this.rules.priority === 'bulk' ? Infinity : MAX_PARKED_MS - this.#parkedMs, resume);
  }

  #parkRetry(way: Parking, target: Target, patienceMs: number, resume: Resume): void {
    const { destination } = target;
    // Released with less time than a reply takes, it would only use up a turn that another call could have had.
    const usefulUntilMs = this.deadline.lastSendAtMs - Math.min(destination.usualMs, this.roomMs / 4);
    const untilMs = Math.min(usefulUntilMs, this.runtime.now() + patienceMs);
    const expired = (): void => {
      // The route may be back, with the ramp yet to reach this call.
      const rescued = !way.down && this.#wayOn(target) === 'token';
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
    const done = this.waits.start({ source: 'recovery', destination }, resume, () => {
      destination.parked--;
      parking.cancel(parked);
    });
    const parked: Parked = {
      expiresAtMs,
      attempts: this.attempts,
      nearlySpent: isNearlySpent(this, this.rules),
      leave: (departure) => {
        destination.parked--;
        this.#parkedMs += this.runtime.now() - parkedAtMs;
        done();
        if (departure === 'expired') return expired();
        this.#departed = { from: parking, as: departure };
        resume();
      },
    };
    destination.parked++;
    parking.park(parked);
  }

  #enforce(reason: StopReason, target: Target): boolean {
    if (this.rules.shadow) this.observer.wouldStop(reason, target.destination);
    return !this.rules.shadow;
  }
}

const hasRoom = (destination: Destination): boolean => destination.parked < destination.rules.maxParked;
