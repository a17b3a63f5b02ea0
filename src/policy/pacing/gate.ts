import { Alarm, type Runtime } from '../runtime.js';
import { type PacingCause, PRIORITIES } from '../vocabulary.js';
import type { Answer } from './answer.js';
import { Demand } from './demand.js';
import { type Line, Lines, type Waiter } from './lines.js';
import type { Kind, Pacer, Ticket } from './pacer.js';
import { SharedDrain, type TakeToken } from './shared-drain.js';
import { type Limits, StatedLimits } from './stated-limits.js';

export interface GateRules extends Limits {
  /** False leaves only the stated limits. */
  readonly pacing: boolean;
  /** The most calls that may wait, of bulk work and of the rest apart. */
  readonly maxQueued: number;
}

export interface Applicant extends Waiter {
  /** After this, a limit that we only learned no longer holds a first attempt. */
  readonly patientUntilMs: number;
  /** With no pass, the call cannot have its turn in time. */
  leave(pass: Pass | undefined): void;
}

/** One request's leave to go. */
export class Pass {
  /** The request outlives its attempt, as a download does, and keeps its place until `release`. */
  lingers = false;
  #held = true;
  #onItsWay = true;

  constructor(
    readonly gate: Gate,
    readonly kind: Kind,
    readonly pacer: Pacer,
    readonly ticket: Ticket,
  ) {}

  /** The request has reached the server, if it ever will. Only the first call counts. */
  readonly arrived = (): void => {
    if (this.#onItsWay) this.gate.arrived();
    this.#onItsWay = false;
  };

  /** Frees the request's place under `maxConcurrent`. Only the first call counts. */
  readonly release = (): void => {
    if (!this.#held) return;
    this.#held = false;
    this.arrived();
    this.gate.release(this.kind);
  };
}

export type Entry = Pass | 'deadline' | 'queue-full' | PacingCause;

const IDLE_MS = 60_000;
const LATE_MS = 15;

/** Decides when each request that draws on one quota may go, and holds the calls until then. */
export class Gate {
  readonly lines: Lines<Applicant>;
  readonly #demand = new Demand();
  readonly #stated: StatedLimits;
  readonly #drain: SharedDrain | undefined;
  readonly #alarm: Alarm;
  #wakeAtMs = Infinity;
  #bulkQueued = 0;
  #othersQueued = 0;
  #usedAtMs: number;

  constructor(
    private readonly rules: GateRules,
    private readonly runtime: Runtime,
    takeToken?: TakeToken,
  ) {
    this.lines = new Lines(runtime, this.#demand);
    this.#stated = new StatedLimits(rules, this.#demand);
    this.#drain = takeToken && new SharedDrain(runtime, takeToken, () => this.#advance());
    this.#alarm = new Alarm(runtime, () => this.#woken(runtime.now()));
    this.#usedAtMs = runtime.now();
  }

  get queued(): number {
    return this.#bulkQueued + this.#othersQueued;
  }

  get busy(): boolean {
    return this.queued > 0 || this.#stated.running > 0;
  }

  /** Drops what is out of date, and says whether the whole gate can go. */
  forget(nowMs: number): boolean {
    const idle = !this.busy && nowMs > Math.max(this.#usedAtMs + IDLE_MS, this.#stated.fullAtMs);
    return this.lines.forget(nowMs) && idle;
  }

  /** A cause means that the call now waits, and `leave` will be called, but never from within this method. */
  enter(applicant: Applicant): Entry {
    const nowMs = this.runtime.now();
    const { kind } = applicant;
    const bulk = kind === 'bulk';
    this.#usedAtMs = nowMs;
    if (kind === 'first') this.#demand.note(nowMs);

    const line = this.lines.of(applicant.route);
    const full = (bulk ? this.#bulkQueued : this.#othersQueued) >= this.rules.maxQueued;
    const pacedAtMs = full && line.pacer.mayForce(kind, nowMs) ? nowMs : this.#pacedAtMs(line, applicant, nowMs, true);
    const hasPlace = this.#stated.hasPlace(bulk, nowMs);
    const hasToken = !this.#drain && this.#stated.tokenAtMs(bulk, nowMs) <= nowMs;
    const lane = line.laneOf(applicant);
    // A late timer must not let a newcomer take the turn of those who waited.
    const jumps = nowMs >= this.#wakeAtMs && !full && (bulk || lane.size > 0);
    if (pacedAtMs <= nowMs && hasPlace && hasToken && !jumps) return this.#issue(line, kind, nowMs);

    const tokenAtMs = this.#stated.tokenAtMs(bulk, nowMs, lane.ahead(applicant));
    if (tokenAtMs > applicant.expiresAtMs || this.#hopeless(line, applicant, pacedAtMs)) return 'deadline';
    if (full) return 'queue-full';
    lane.add(applicant);
    this.#count(applicant, 1);
    const turnAtMs = Math.max(pacedAtMs, hasPlace ? this.#stated.tokenAtMs(bulk, nowMs) : Infinity);
    const drawnAtMs = turnAtMs <= nowMs && this.#drain ? this.#drain.ask(nowMs, this.queued) : turnAtMs;
    this.#wakeAt(Math.min(this.#wakeAtMs, drawnAtMs, applicant.expiresAtMs));
    return !hasPlace ? 'max-concurrent' : pacedAtMs > nowMs ? line.pacer.cause(kind, nowMs) : 'rate';
  }

  cancel(applicant: Applicant): void {
    this.lines.of(applicant.route).laneOf(applicant).delete(applicant);
    this.#count(applicant, -1);
    if (this.queued === 0) this.#wakeAt(Infinity);
  }

  /** Must follow every pass. Without one, the request went while there was no gate, or in shadow mode. */
  answered(route: string, kind: Kind, answer: Answer, pass: Pass | undefined): void {
    const nowMs = this.runtime.now();
    this.#usedAtMs = nowMs;
    if (pass) pass.pacer.learned.inFlight--;
    else if (kind === 'first') this.#demand.note(nowMs);
    if (this.rules.pacing) {
      const { pacer } = this.lines.concerned(route, answer, nowMs);
      pacer.answered(answer, kind, pacer === pass?.pacer ? pass.ticket : undefined, nowMs);
    }
    if (pass?.lingers) pass.arrived();
    else pass?.release();
    this.#advance();
  }

  arrived(): void {
    this.#stated.arrived(this.runtime.now());
  }

  release(kind: Kind): void {
    this.#stated.release(kind === 'bulk');
    // Only this limit depends on it, and `answered` is about to say more.
    if (this.rules.maxConcurrent !== undefined) this.#advance();
  }

  #pacedAtMs(
    { pacer }: Line<Applicant>,
    { kind, patientUntilMs }: Applicant,
    nowMs: number,
    arriving: boolean,
  ): number {
    if (!this.rules.pacing) return nowMs;
    const atMs = pacer.readyAtMs(kind, nowMs, arriving, this.queued);
    if (atMs <= nowMs || !pacer.mayForce(kind, nowMs)) return atMs;
    // If waiting cannot help, the server gives the answer: we may be wrong, and its error says more than ours could.
    return atMs > patientUntilMs && pacer.learned.inFlight === 0 ? nowMs : Math.min(atMs, patientUntilMs);
  }

  /** Only a reply can bring a turn forward. */
  #hopeless({ pacer }: Line<Applicant>, { expiresAtMs }: Applicant, pacedAtMs: number): boolean {
    return pacedAtMs > expiresAtMs && pacer.learned.inFlight === 0;
  }

  #issue({ pacer }: Line<Applicant>, kind: Kind, nowMs: number): Pass {
    this.#stated.take(kind === 'bulk', nowMs);
    return new Pass(this, kind, pacer, pacer.take(kind, nowMs));
  }

  #woken(nowMs: number): void {
    if (nowMs > this.#wakeAtMs + LATE_MS) for (const { pacer } of this.lines.all()) pacer.learned.ramp.stalled(nowMs);
    this.#advance();
  }

  #advance(): void {
    let wakeAtMs = Infinity;
    while (this.queued > 0) {
      wakeAtMs = this.#step(this.runtime.now());
      if (wakeAtMs !== -Infinity) break;
    }
    this.#wakeAt(this.queued > 0 ? wakeAtMs : Infinity);
  }

  /** Lets one call leave and returns -Infinity, or returns when the next one may. */
  #step(nowMs: number): number {
    let wakeAtMs = Infinity;
    let best: { line: Line<Applicant>; applicant: Applicant } | undefined;
    for (const line of this.lines.all()) {
      for (const lane of line.lanes) {
        const applicant = lane.at(0);
        if (!applicant) continue;
        const bulk = applicant.kind === 'bulk';
        const pacedAtMs = this.#pacedAtMs(line, applicant, nowMs, false);
        const statedAtMs = this.#stated.hasPlace(bulk, nowMs) ? this.#stated.tokenAtMs(bulk, nowMs) : Infinity;
        const atMs = Math.max(pacedAtMs, statedAtMs);
        if (nowMs >= applicant.expiresAtMs || this.#hopeless(line, applicant, pacedAtMs)) {
          return this.#dismiss(line, applicant, undefined);
        }
        wakeAtMs = Math.min(wakeAtMs, applicant.expiresAtMs, atMs > nowMs ? atMs : Infinity);
        if (atMs <= nowMs && (!best || outranks(applicant, best.applicant))) best = { line, applicant };
      }
    }
    if (!best) return wakeAtMs;
    const drawnAtMs = this.#drain?.ask(nowMs, this.queued) ?? nowMs;
    if (drawnAtMs > nowMs) return Math.min(wakeAtMs, drawnAtMs);
    this.#drain?.take();
    const { line, applicant } = best;
    return this.#dismiss(line, line.chosenFor(applicant, nowMs), this.#issue(line, applicant.kind, nowMs));
  }

  #dismiss(line: Line<Applicant>, applicant: Applicant, pass: Pass | undefined): number {
    line.laneOf(applicant).delete(applicant);
    this.#count(applicant, -1);
    applicant.leave(pass);
    return -Infinity;
  }

  #count({ kind }: Applicant, change: number): void {
    if (kind === 'bulk') this.#bulkQueued += change;
    else this.#othersQueued += change;
  }

  #wakeAt(atMs: number): void {
    this.#wakeAtMs = atMs;
    this.#alarm.set(atMs);
  }
}

function outranks(one: Applicant, other: Applicant): boolean {
  const rank = PRIORITIES.indexOf(one.priority) - PRIORITIES.indexOf(other.priority);
  return (rank || one.expiresAtMs - other.expiresAtMs) < 0;
}
