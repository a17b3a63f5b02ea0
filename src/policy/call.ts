import { Deadline, type Parent } from './deadline.js';
import {
  type Decision,
  decide,
  isGood,
  isWaitingTurn,
  type Outcome,
  type Retry,
  type RetryRules,
  stop,
} from './decide.js';
import type { Destination, Target } from './destination.js';
import type { Pass } from './pacing/gate.js';
import { type Clearance, Turn } from './pacing/turn.js';
import { Recovery } from './recovery.js';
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
  /** Every attempt so far was throttled or refused, so no handler has failed on this call. */
  onlyRefused = true;
  /** When the last request left. */
  sentAtMs = 0;
  #flight: { target: Target; sentAtMs: number } | undefined;
  #last: { target: Target; free: boolean } | undefined;
  #recovery: Recovery | undefined;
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
    return this.#recovery?.departed?.as === 'probe';
  }

  get budgetSpent(): number {
    return this.#recovery?.budgetSpent ?? 0;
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
    const bulkFirst = this.attempts === 0 && this.rules.priority === 'bulk';
    const route = bulkFirst ? target.destination.troubled(target) : undefined;
    if (route && this.#troubled().holdsBulk(route, target, (reason) => this.#admitLate(target, reason, resume))) {
      return 'wait';
    }
    return this.#turn.take(target, this.attempts, this.runtime.now(), resume);
  }

  /** A request is on its way: a new attempt, or the current one following a redirect. */
  begin(target: Target): void {
    if (this.#flight) this.#flight.target.destination.inFlight--;
    else this.attempts++;
    this.sentAtMs = this.runtime.now();
    this.#flight = { target, sentAtMs: this.sentAtMs };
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
    const urgent = !free && decision.source === 'backoff' && !this.rules.shadow;
    return urgent && this.#troubled().wayOn(target) === 'budget' ? stop('budget') : decision;
  }

  /** Waits as `end` decided, then for the route if it is down. `resume` is never called from within this method. */
  pause(retry: Retry, resume: Resume): void {
    const { target, free } = this.#last as { target: Target; free: boolean };
    const source = retry.delayMs > 0 ? retry.source : undefined;
    const done = this.waits.start({ source, destination: target.destination }, resume, () => cancel());
    const cancel = this.runtime.at(this.runtime.now() + retry.delayMs, () => {
      done();
      if (free) resume();
      else this.#troubled().pass(target, resume);
    });
  }

  close(): void {
    this.waits.interrupt();
    this.#land({ class: 'aborted' });
  }

  /** Tells the shared state how the attempt went, and gives back what it held. */
  #land(outcome: Outcome): Target | undefined {
    const flight = this.#flight;
    const wasParked = this.#recovery?.departed !== undefined;
    const nowMs = this.runtime.now();
    this.#flight = undefined;
    this.#recovery?.settle(outcome, flight?.target, nowMs);
    this.#turn.end(outcome, flight);
    if (!flight) return undefined;

    const { target, sentAtMs } = flight;
    const { destination } = target;
    destination.inFlight--;
    if (outcome.class === 'success') destination.budget?.earn();
    if (isGood(outcome)) {
      destination.good(target, nowMs, nowMs - sentAtMs, this.rules.attemptTimeoutMs, wasParked);
    } else if (outcome.class !== 'aborted' && !isWaitingTurn(outcome) && !outcome.vetoed && !outcome.refused) {
      destination.fault(target, nowMs);
    }
    return target;
  }

  #admitLate(target: Target, reason: StopReason | undefined, resume: Resume): void {
    const clearance = reason ?? this.#turn.take(target, this.attempts, this.runtime.now(), resume);
    if (clearance !== 'wait') resume(clearance === 'go' ? undefined : clearance);
  }

  #troubled(): Recovery {
    this.#recovery ??= new Recovery(this, this.runtime, (reason, target) => this.#enforce(reason, target));
    return this.#recovery;
  }

  #enforce(reason: StopReason, target: Target): boolean {
    if (this.rules.shadow) this.observer.wouldStop(reason, target.destination);
    return !this.rules.shadow;
  }
}
