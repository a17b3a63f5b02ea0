import type { Budget } from './budget.js';
import { DeadlineQueue } from './deadline-queue.js';
import { Alarm, type Runtime } from './runtime.js';

/** How a parked call leaves: alone to test the route, in the ramp after a good reply, or because its time ran out. */
export type Departure = 'probe' | 'released' | 'expired';

export interface Parked {
  readonly expiresAtMs: number;
  readonly attempts: number;
  /** It has failed often and has one attempt left, which is kept for the route's last chance. */
  readonly nearlySpent?: boolean;
  leave(departure: Departure): void;
}

const FAULTS_TO_TRIP = 5;
/** A route that merely fails most requests has shorter runs all the time. */
const FAULTS_OF_AN_OUTAGE = 32;
/** Faults further apart than this are not one outage. */
const RUN_TIMEOUT_MS = 30_000;
const FIRST_PROBE_GAP_MS = 400;
const MAX_PROBE_GAP_MS = 4000;
// Before a parked call is given up, the route is tried once more, unless something else has just tried it.
const LAST_CHANCE_LEAD_MS = 500;
const LAST_CHANCE_QUIET_MS = 1500;
/** A fleet rations its probes. One that was not granted has been asked for, and the answer comes this soon. */
const ASK_AGAIN_MS = 100;
const PROBE_CANDIDATES = 16;
const MAX_RELEASE_GAP_MS = 50;
/** How much of a late timer's delay the ramp may make up in one go. */
const RELEASE_CATCH_UP_MS = 20;

/**
 * Watches one route. When it gives nothing but faults, retries wait here instead of being sent, behind one probe at a
 * time. Good replies then pay for their release, so a route that recovers only in part is never flooded.
 */
export class Parking {
  /** When the route last came back from an outage. */
  recoveredAtMs = -Infinity;
  readonly #parked = new DeadlineQueue<Parked>();
  readonly #alarm: Alarm;
  #faults = 0;
  #firstFaultAtMs = 0;
  #lastFaultAtMs = -Infinity;
  #lastSentAtMs = -Infinity;
  #probeGapMs = FIRST_PROBE_GAP_MS;
  #nextProbeAtMs = 0;
  #probing = false;
  #askAgainAtMs = -Infinity;
  #credits = 0;
  #nextReleaseAtMs = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly budget?: Pick<Budget, 'mayProbe'>,
  ) {
    this.#alarm = new Alarm(runtime, () => this.#advance());
  }

  get down(): boolean {
    return this.#faults >= FAULTS_TO_TRIP;
  }

  /** Nothing is parked and the last reply was good, so there is nothing to remember. */
  get idle(): boolean {
    return this.#faults === 0 && this.#parked.size === 0 && !this.#probing;
  }

  /** How long the current run of faults has lasted; 0 unless the route is down. */
  downForMs(nowMs: number): number {
    const current = this.down && nowMs - this.#lastFaultAtMs < RUN_TIMEOUT_MS;
    return current ? this.#lastFaultAtMs - this.#firstFaultAtMs : 0;
  }

  /** Any attempt tests the route as well as a probe would, so a busy client needs no probes at all. */
  sent(nowMs: number): void {
    this.#lastSentAtMs = nowMs;
    if (!this.down) return;
    this.#putOffProbe(nowMs);
    this.#probeGapMs = Math.min(MAX_PROBE_GAP_MS, this.#probeGapMs * 2);
  }

  fault(nowMs: number): void {
    if (nowMs - this.#lastFaultAtMs >= RUN_TIMEOUT_MS && this.#parked.size === 0) this.#faults = 0;
    if (this.#faults === 0) this.#firstFaultAtMs = nowMs;
    this.#lastFaultAtMs = nowMs;
    if (++this.#faults !== FAULTS_TO_TRIP) return;
    this.#credits = 0;
    this.#probeGapMs = FIRST_PROBE_GAP_MS;
    this.#putOffProbe(nowMs);
  }

  /** The route answered. `credits` is how many parked calls this reply pays for. */
  good(nowMs: number, credits: number): void {
    if (this.#faults >= FAULTS_OF_AN_OUTAGE) this.recoveredAtMs = nowMs;
    this.#faults = 0;
    if (this.#parked.size === 0) return;
    this.#credits += credits;
    this.#probeGapMs = FIRST_PROBE_GAP_MS;
    this.#putOffProbe(nowMs);
    this.#advance();
  }

  /** Must follow every departure as a probe, whatever became of it. */
  probeEnded(): void {
    this.#probing = false;
    this.#schedule();
  }

  /** `leave` is never called from within this method. */
  park(call: Parked): void {
    this.#parked.add(call);
    this.#schedule();
  }

  cancel(call: Parked): void {
    this.#parked.delete(call);
    this.#schedule();
  }

  #putOffProbe(nowMs: number): void {
    this.#nextProbeAtMs = nowMs + (this.#probeGapMs * (1 + this.runtime.random())) / 2;
  }

  #releaseAtMs(): number {
    return this.#credits >= 1 ? this.#nextReleaseAtMs : Infinity;
  }

  #probeAtMs(first: Parked): number {
    if (this.#probing) return Infinity;
    const lastChanceAtMs = Math.max(first.expiresAtMs - LAST_CHANCE_LEAD_MS, this.#lastSentAtMs + LAST_CHANCE_QUIET_MS);
    const timedAtMs = this.#candidate().nearlySpent ? Infinity : this.#nextProbeAtMs;
    return Math.max(this.#askAgainAtMs, Math.min(timedAtMs, lastChanceAtMs));
  }

  #advance(): void {
    const nowMs = this.runtime.now();
    for (let first = this.#parked.at(0); first; first = this.#parked.at(0)) {
      if (nowMs >= first.expiresAtMs) this.#depart(first, 'expired');
      else if (nowMs >= this.#releaseAtMs()) this.#release(first, nowMs);
      else if (nowMs < this.#probeAtMs(first)) break;
      else if (this.budget?.mayProbe(nowMs) ?? true) this.#probe(nowMs);
      else this.#askAgainAtMs = nowMs + ASK_AGAIN_MS;
    }
    this.#schedule();
  }

  /** Replays the calls at twice the speed at which they came, so that none expires behind a ramp that has begun. */
  #release(call: Parked, nowMs: number): void {
    const gapMs = ((this.#parked.at(1)?.expiresAtMs ?? 0) - call.expiresAtMs) / 2;
    const fromMs = Math.max(this.#nextReleaseAtMs, nowMs - RELEASE_CATCH_UP_MS);
    this.#nextReleaseAtMs = fromMs + Math.min(MAX_RELEASE_GAP_MS, Math.max(0, gapMs));
    this.#credits--;
    this.#depart(call, 'released');
  }

  /** A probe will probably fail, so it falls to a call that has attempts and time to spare. */
  #candidate(): Parked {
    let chosen = this.#parked.at(-1) as Parked;
    for (let back = 2; back <= PROBE_CANDIDATES; back++) {
      const candidate = this.#parked.at(-back);
      if (candidate && candidate.attempts < chosen.attempts) chosen = candidate;
    }
    return chosen;
  }

  #probe(nowMs: number): void {
    const candidate = this.#candidate();
    const chosen = candidate.nearlySpent ? (this.#parked.at(0) as Parked) : candidate;
    this.#probing = true;
    this.#lastSentAtMs = nowMs;
    this.#putOffProbe(nowMs);
    this.#depart(chosen, 'probe');
  }

  #depart(call: Parked, departure: Departure): void {
    this.#parked.delete(call);
    call.leave(departure);
  }

  #schedule(): void {
    const first = this.#parked.at(0);
    if (!first) this.#credits = 0;
    this.#alarm.set(first ? Math.min(first.expiresAtMs, this.#releaseAtMs(), this.#probeAtMs(first)) : Infinity);
  }
}
