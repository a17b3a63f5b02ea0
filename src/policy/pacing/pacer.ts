import type { Runtime } from '../runtime.js';
import type { PacingCause } from '../vocabulary.js';
import { type Answer, MAX_HOLD_MS } from './answer.js';
import type { Demand } from './demand.js';
import { type Grounds, LearnedLimit } from './learned-limit.js';
import { FRESH_REPORT_MS, ReportedQuota } from './reported-quota.js';

/** `first` and `refused` are calls that somebody waits for, before and after a quota has turned them away. */
export type Kind = 'first' | 'refused' | 'bulk';

export interface Ticket {
  readonly grounds: Grounds;
  /** It was sent while a refusal's wait lasted. */
  readonly early: boolean;
  /** It was sent though the provider had reported that nothing was left. */
  readonly forbidden: boolean;
}

const MAX_BELIEF = 20;
const FIRM_BELIEF = 4;
const MIN_BELIEF = -50;
const CONTRADICTION = 5;
const FIRST_SCOUT_GAP_MS = 10;
const RETRIES_PER_EARLY_SUCCESS = 1 / 3;
const MAX_RETRY_CREDIT = 20;
const MEMORY_PER_REFUSAL_MS = 30_000;
const MAX_MEMORY_MS = 600_000;
const SPREAD_SHARE = 0.5;

/**
 * Paces the requests that share one quota, by what the provider reports and by what its refusals show.
 *
 * A 429 need not be about all of them: the limit may be one end user's, or one resource's. So while a refusal's wait
 * lasts, a few new calls go as scouts, and if they are served, first attempts are not held at all.
 */
export class Pacer {
  readonly reported = new ReportedQuota();
  /** Until when what was learned is worth keeping. */
  keepUntilMs = -Infinity;
  /** Above 0, the refusals are believed to hold for every call. */
  #belief = 0;
  #heldForAllUntilMs = -Infinity;
  #spreadMs = 0;
  #scoutGapMs = FIRST_SCOUT_GAP_MS;
  #nextScoutAtMs = -Infinity;
  #retryCredit = 0;
  #refusals = 0;
  #slowReplies = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly demand: Demand,
    readonly learned = new LearnedLimit(),
  ) {}

  /**
   * The share of the usual jitter that a wait here needs. Jitter parts callers who were refused together; one that the
   * quota serves many times a round is evidently one of few.
   */
  get spread(): number {
    const { allowance, served } = this.learned.rounds;
    return 1 / (1 + Math.max(allowance, served));
  }

  get everRefused(): boolean {
    return this.#refusals > 0;
  }

  /** A call that has waited as long as it can is sent all the same, unless it is bulk work that we know to be early. */
  mayForce(kind: Kind, nowMs: number): boolean {
    return kind === 'first' || (kind === 'bulk' && this.cause(kind, nowMs) === 'slow-start');
  }

  /** Why a request that may not go yet is waiting. */
  cause(kind: Kind, nowMs: number): PacingCause {
    if (this.reported.readyAtMs(nowMs, this.learned.inFlight, this.#keptFor(kind, nowMs)) > nowMs) return 'reported';
    return this.everRefused ? 'learned' : 'slow-start';
  }

  /** When a request may go. `arriving` is for a call that has not waited yet. */
  readyAtMs(kind: Kind, nowMs: number, arriving: boolean, backlog: number): number {
    const { learned, reported } = this;
    const keptFor = this.#keptFor(kind, nowMs);
    // A near reset on a slow reply may have passed already, and a refused call has waited out one such hint.
    const overruled =
      reported.vague && (learned.concurrency !== undefined || (kind === 'refused' && this.#slowReplies));
    const reportedAtMs = overruled ? nowMs : reported.readyAtMs(nowMs, this.learned.inFlight, keptFor);
    if (this.#bypasses(kind, nowMs, arriving)) return reportedAtMs;
    // On a refusal or two, calls that are already waiting go as scouts too, one at a time.
    const doubtful = kind === 'first' && this.#belief < FIRM_BELIEF && learned.inFlight === 0;
    if (doubtful && Math.max(nowMs, this.#nextScoutAtMs) < learned.waitUntilMs) {
      return Math.max(reportedAtMs, this.#nextScoutAtMs);
    }

    const learnedAtMs = learned.readyAtMs(nowMs, keptFor !== undefined, backlog);
    const { waitUntilMs } = learned;
    if (Math.max(nowMs, learnedAtMs) < waitUntilMs)
      return reported.vague ? learnedAtMs : Math.max(reportedAtMs, learnedAtMs);
    // A refused call has had jitter of its own. The first of the others gets it here.
    const jittered =
      kind === 'refused' || learned.concurrency !== undefined || (nowMs >= waitUntilMs && learned.rounds.sent > 0);
    return Math.max(reportedAtMs, learnedAtMs, jittered ? nowMs : waitUntilMs + this.#spreadMs * this.spread);
  }

  take(kind: Kind, nowMs: number): Ticket {
    const { learned } = this;
    const keptFor = this.#keptFor(kind, nowMs);
    const early = nowMs < learned.waitUntilMs;
    const bypass = !this.#governs(kind, nowMs) || learned.readyAtMs(nowMs, keptFor !== undefined, Infinity) > nowMs;
    if (bypass && kind === 'refused') this.#retryCredit = Math.max(0, this.#retryCredit - 1);
    if (bypass && kind === 'first') this.#nextScoutAtMs = nowMs + this.#scoutGapMs;
    const spent = this.reported.forbids(nowMs);
    this.reported.take(nowMs);
    const grounds = learned.take(nowMs, bypass, keptFor !== undefined);
    return { grounds, early, forbidden: spent && grounds !== 'reuse' };
  }

  /** Without a ticket, the request was sent before this pacer was there. */
  answered(answer: Answer, kind: Kind, ticket: Ticket | undefined, nowMs: number): void {
    const { report, sentAtMs } = answer;
    const scouted = ticket?.early === true && ticket.grounds === 'bypass';
    this.learned.answered(answer, ticket?.grounds ?? 'bypass', kind === 'bulk', nowMs);
    if (report) this.reported.note(report, sentAtMs, nowMs);
    if (answer.kind === 'served') this.#slowReplies = nowMs - sentAtMs > FRESH_REPORT_MS;
    if (answer.kind === 'served' && ticket?.forbidden) this.reported.distrust(nowMs);
    if (answer.kind === 'refused') this.#refused(kind, scouted, nowMs);
    else if (answer.kind === 'served' && scouted) {
      this.#belief = Math.max(
        MIN_BELIEF,
        Math.min(0, this.#belief) - (this.#heldForAllUntilMs > sentAtMs ? CONTRADICTION : 0),
      );
      this.#retryCredit = Math.min(MAX_RETRY_CREDIT, this.#retryCredit + RETRIES_PER_EARLY_SUCCESS);
      this.#scoutGapMs = FIRST_SCOUT_GAP_MS;
    }
  }

  #refused(kind: Kind, scouted: boolean, nowMs: number): void {
    const { waitUntilMs } = this.learned;
    const waitMs = waitUntilMs - nowMs;
    this.keepUntilMs = waitUntilMs + Math.min(MAX_MEMORY_MS, ++this.#refusals * MEMORY_PER_REFUSAL_MS);
    this.#spreadMs = this.runtime.random() * Math.min(waitMs * SPREAD_SHARE, MAX_HOLD_MS - waitMs);
    if (kind === 'bulk') return;
    this.#heldForAllUntilMs = waitUntilMs;
    this.#belief = Math.min(MAX_BELIEF, this.#belief + 1);
    if (scouted && this.#belief > 0) this.#scoutGapMs = Math.min(waitMs / 2, this.#scoutGapMs * 2) + 1;
  }

  /** A wait that only bulk work has run into holds nothing else, and a stray refusal nothing after its wait. */
  #governs(kind: Kind, nowMs: number): boolean {
    if (kind === 'bulk') return true;
    if (nowMs < this.learned.waitUntilMs)
      return nowMs < this.#heldForAllUntilMs && (kind === 'refused' || this.#belief > 0);
    return kind === 'refused' || (this.#belief >= FIRM_BELIEF && !this.learned.lifted);
  }

  #bypasses(kind: Kind, nowMs: number, arriving: boolean): boolean {
    if (!this.#governs(kind, nowMs)) return true;
    if (kind === 'refused') return this.#retryCredit >= 1;
    return kind === 'first' && arriving && nowMs < this.learned.waitUntilMs && nowMs >= this.#nextScoutAtMs;
  }

  #keptFor(kind: Kind, nowMs: number): Demand | undefined {
    return kind === 'bulk' && this.demand.present(nowMs) ? this.demand : undefined;
  }
}
