import { Alarm, type Runtime } from '../runtime.js';
import { type PacingCause, PRIORITIES } from '../vocabulary.js';
import type { Answer } from './answer.js';
import { Backlog } from './backlog.js';
import { Demand } from './demand.js';
import { type Line, Lines, type Waiter } from './lines.js';
import type { Kind, Pacer, Ticket } from './pacer.js';
import { SharedDrain, type TakeToken } from './shared-drain.js';
import { type Limits, StatedLimits } from './stated-limits.js';
import { type Burst, Turnover } from './turnover.js';

export interface GateRules extends Limits {
  /** False leaves only the stated limits. */
  readonly pacing: boolean;
  /** The most calls that may wait, of bulk work and of the rest apart. */
  readonly maxQueued: number;
}

export interface Applicant extends Waiter {
  /** After this, a limit that we only learned no longer holds a first attempt. */
  patientUntilMs: number;
  /** After 'asking': the store had no token for the call, or something else now holds it. */
  hold(cause: PacingCause): void;
  leave(exit: Exit): void;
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
    readonly burst: Burst,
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

export type Exit = Pass | 'deadline' | 'queue-full';
/** 'asking' is for a call that lacks only a store's word on a shared rate, which is no wait yet. */
export type Entry = Exit | 'asking' | PacingCause;

const IDLE_MS = 60_000;
const LATE_MS = 15;

/** Decides when each request that draws on one quota may go, and holds the calls until then. */
export class Gate {
  readonly lines: Lines<Applicant>;
  readonly #demand = new Demand();
  readonly #turnover = new Turnover();
  readonly #backlog: Backlog<Applicant>;
  readonly #stated: StatedLimits;
  readonly #drain: SharedDrain | undefined;
  readonly #alarm: Alarm;
  #wakeAtMs = Infinity;
  #usedAtMs: number;

  constructor(
    private readonly rules: GateRules,
    private readonly runtime: Runtime,
    takeToken?: TakeToken,
  ) {
    this.lines = new Lines(runtime, this.#demand);
    this.#backlog = new Backlog(rules.maxQueued);
    this.#stated = new StatedLimits(rules, this.#demand);
    this.#drain = takeToken && new SharedDrain(runtime, takeToken, () => this.#advance());
    this.#alarm = new Alarm(runtime, () => this.#woken(runtime.now()));
    this.#usedAtMs = runtime.now();
  }

  get queued(): number {
    return this.#backlog.size;
  }

  get busy(): boolean {
    return this.queued > 0 || this.#stated.running > 0;
  }

  /** Drops what is out of date, and says whether the whole gate can go. */
  forget(nowMs: number): boolean {
    const idle = !this.busy && nowMs > Math.max(this.#usedAtMs + IDLE_MS, this.#stated.fullAtMs);
    return this.lines.forget(nowMs) && idle;
  }

  /** Unless the answer is an exit, `leave` will be called, but never from within this method. */
  enter(applicant: Applicant): Entry {
    const nowMs = this.runtime.now();
    const { kind } = applicant;
    const bulk = kind === 'bulk';
    this.#usedAtMs = nowMs;
    if (kind === 'first') this.#demand.note(nowMs);

    const line = this.lines.of(applicant.route);
    const full = this.#backlog.isFullFor(applicant);
    if (full) applicant.patientUntilMs = nowMs;
    const pacedAtMs = this.#pacedAtMs(line, applicant, nowMs, true);
    const hasPlace = this.#stated.hasPlace(bulk, nowMs);
    const hasToken = !this.#drain && this.#stated.tokenAtMs(bulk, nowMs) <= nowMs;
    const lane = line.laneOf(applicant);
    // A late timer must not let a newcomer take the turn of those who waited.
    const jumps = nowMs >= this.#wakeAtMs && !full && (bulk || lane.size > 0);
    if (pacedAtMs <= nowMs && hasPlace && hasToken && !jumps) return this.#issue(line, kind, nowMs);

    const tokenAtMs = this.#stated.tokenAtMs(bulk, nowMs, lane.ahead(applicant));
    if (tokenAtMs > applicant.expiresAtMs || this.#hopeless(line, applicant, pacedAtMs)) return 'deadline';
    const asking = this.#drain?.refuses(nowMs) === false && hasPlace && Math.max(pacedAtMs, tokenAtMs) <= nowMs;
    if (full && !asking) return 'queue-full';
    lane.add(applicant);
    if (asking) this.#backlog.asking.add(applicant);
    else this.#backlog.hold(applicant);
    const turnAtMs = Math.max(pacedAtMs, hasPlace ? this.#stated.tokenAtMs(bulk, nowMs) : Infinity);
    const drawnAtMs = turnAtMs <= nowMs && this.#drain ? this.#drain.ask(nowMs, this.queued) : turnAtMs;
    this.#wakeAt(Math.min(this.#wakeAtMs, drawnAtMs, applicant.expiresAtMs));
    return asking ? 'asking' : this.#cause(line, applicant, pacedAtMs, nowMs);
  }

  cancel(applicant: Applicant): void {
    this.lines.of(applicant.route).laneOf(applicant).delete(applicant);
    this.#backlog.delete(applicant);
    if (this.queued === 0) this.#wakeAt(Infinity);
  }

  /** Must follow every pass. Without one, the request went while there was no gate, or in shadow mode. */
  answered(route: string, kind: Kind, answer: Answer, pass: Pass | undefined): void {
    const nowMs = this.runtime.now();
    this.#usedAtMs = nowMs;
    if (pass) pass.pacer.learned.inFlight--;
    else if (kind === 'first') this.#demand.note(nowMs);
    if (this.rules.pacing) {
      const adjusted = this.#turnover.adjust(answer, pass?.burst, nowMs);
      const { pacer } = this.lines.concerned(route, adjusted, nowMs);
      pacer.answered(adjusted, kind, pacer === pass?.pacer ? pass.ticket : undefined, nowMs);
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

  #cause({ pacer }: Line<Applicant>, { kind }: Applicant, pacedAtMs: number, nowMs: number): PacingCause {
    if (!this.#stated.hasPlace(kind === 'bulk', nowMs)) return 'max-concurrent';
    return pacedAtMs > nowMs ? pacer.cause(kind, nowMs) : 'rate';
  }

  /** Only a reply can bring a turn forward. */
  #hopeless({ pacer }: Line<Applicant>, { expiresAtMs }: Applicant, pacedAtMs: number): boolean {
    return pacedAtMs > expiresAtMs && pacer.learned.inFlight === 0;
  }

  #issue({ pacer }: Line<Applicant>, kind: Kind, nowMs: number): Pass {
    this.#stated.take(kind === 'bulk', nowMs);
    return new Pass(this, kind, pacer, pacer.take(kind, nowMs), this.#turnover.sent(this.#stated.running));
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
    if (this.#drain?.asking === false) for (const applicant of this.#backlog.asking) this.#hold(applicant);
    this.#wakeAt(this.queued > 0 ? wakeAtMs : Infinity);
  }

  /** The store has answered, and this call is still here. */
  #hold(applicant: Applicant): void {
    const nowMs = this.runtime.now();
    const line = this.lines.of(applicant.route);
    if (this.#backlog.isFullFor(applicant)) this.#dismiss(line, applicant, 'queue-full');
    else {
      this.#backlog.hold(applicant);
      applicant.hold(this.#cause(line, applicant, this.#pacedAtMs(line, applicant, nowMs, false), nowMs));
    }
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
          return this.#dismiss(line, applicant, 'deadline');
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

  #dismiss(line: Line<Applicant>, applicant: Applicant, exit: Exit): number {
    line.laneOf(applicant).delete(applicant);
    this.#backlog.delete(applicant);
    applicant.leave(exit);
    return -Infinity;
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
