import type { Deadline } from '../deadline.js';
import { isGood, type Outcome } from '../decide.js';
import type { Target } from '../destination.js';
import type { PacingCause, Priority, StopReason } from '../vocabulary.js';
import type { Resume, Waits } from '../waits.js';
import type { Answer } from './answer.js';
import { type Applicant, Pass } from './gate.js';
import type { Kind } from './pacer.js';

/** A first attempt that has waited in vain keeps this share of its time to be sent in. */
const KEPT_SHARE = 0.2;
/** A standing queue gives every turn to the call with least time left. That must be enough for a slow reply too. */
const REPLY_MARGIN = 2;

export type Clearance = 'go' | 'wait' | StopReason;

/** One call's dealings with the gate: it takes a turn for each request, and reports how the request went. */
export class Turn {
  /** The current request's, if it went through a gate. */
  pass: Pass | undefined;
  /** The share of the usual jitter that a wait after the last refusal needs. */
  spread = 1;
  #kind: Kind;
  #target: Target | undefined;

  constructor(
    private readonly priority: Priority,
    private readonly deadline: Deadline,
    private readonly waits: Waits,
  ) {
    this.#kind = priority === 'bulk' ? 'bulk' : 'first';
  }

  take(target: Target, attempts: number, nowMs: number, resume: Resume): Clearance {
    const { destination } = target;
    const { gates, rules } = destination;
    const gate = gates.stated || (this.#kind === 'bulk' && rules.pacing) ? gates.open(target) : gates.find(target);
    if (!gate) return 'go';

    this.#target = target;
    const expiresAtMs = this.deadline.lastTurnAtMs(REPLY_MARGIN * destination.usualMs, nowMs);
    const cancel = (): void => gate.cancel(applicant);
    const wait = (cause: PacingCause) => this.waits.start({ source: 'pacing', cause, destination }, resume, cancel);
    const applicant: Applicant = {
      route: target.route,
      priority: this.priority,
      kind: this.#kind,
      attempts,
      expiresAtMs,
      patientUntilMs: expiresAtMs - (expiresAtMs - nowMs) * KEPT_SHARE,
      hold: (cause) => {
        const reason = asked?.();
        done = wait(cause);
        if (reason) this.waits.interrupt(reason);
      },
      leave: (exit) => {
        this.pass = exit instanceof Pass ? exit : undefined;
        done();
        resume(exit instanceof Pass ? undefined : exit);
      },
    };
    const entry = gate.enter(applicant);
    if (entry instanceof Pass) {
      this.pass = entry;
      return 'go';
    }
    if (entry === 'deadline' || entry === 'queue-full') return entry;
    const asked = entry === 'asking' ? this.waits.ask(cancel) : undefined;
    let done: () => void = asked ?? wait(entry as PacingCause);
    return 'wait';
  }

  /** Without a flight, the request was never sent. */
  end(outcome: Outcome, flight: { target: Target; sentAtMs: number } | undefined): void {
    const { pass } = this;
    const target = flight?.target ?? this.#target;
    if (!target || !(flight || pass)) return;
    this.pass = undefined;

    const { gates, rules } = target.destination;
    const refused = outcome.class === 'throttled';
    const { hintMs, report } = outcome;
    const gate = pass?.gate ?? ((refused || report) && rules.pacing ? gates.open(target) : gates.find(target));
    if (!gate) return;
    const kind = !flight ? 'unknown' : refused ? 'refused' : isGood(outcome) ? 'served' : 'unknown';
    const answer: Answer = { kind, sentAtMs: flight?.sentAtMs ?? 0, hintMs, report };
    gate.answered(target.route, this.#kind, answer, pass);
    this.spread = refused ? gate.lines.of(target.route).pacer.spread : 1;
    if (this.#kind !== 'bulk') this.#kind = refused ? 'refused' : 'first';
  }
}
