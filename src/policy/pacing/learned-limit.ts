import { type Answer, MAX_HOLD_MS } from './answer.js';
import { BulkShare } from './bulk-share.js';
import { Guess } from './guess.js';
import { Places } from './places.js';
import { Ramp } from './ramp.js';
import { Rounds } from './rounds.js';
import { Stretch } from './stretch.js';

/** On what grounds a request was sent. `bypass` is on none of ours. */
export type Grounds = 'known' | 'ramp' | 'reuse' | 'bypass';

const COLD_START = 4;
const LIFTED_FACTOR = 1.5;
const BARREN_WAITS_ALLOWED = 4;
const MAX_PATIENCE = 4;
/** The ramp past an allowance starts at this share of it. */
const RAMP_SHARE = 1 / 12;
/** Of an allowance that may have been a bucket's burst, this much is counted on. */
const TENTATIVE_SHARE = 0.4;

/**
 * A limit that nobody stated, learned from refusals. A refusal starts a wait, during which only places are reused. When
 * it ends, as many requests as the last round served may go, and any more on a ramp.
 */
export class LearnedLimit {
  inFlight = 0;
  /** The places that stayed usable through the last wait: the provider's concurrency limit, if it has one. */
  concurrency: number | undefined;
  /** When the current wait ends; in the past if there is none. */
  waitUntilMs = -Infinity;
  readonly ramp = new Ramp(COLD_START);
  readonly #places = new Places();
  readonly #bulkShare = new BulkShare();
  readonly #guess = new Guess();
  readonly #stretch = new Stretch();
  #window = 0;
  #peak = 0;
  #waitingSinceMs: number | undefined;
  /** The wait was our guess, or the last one did not help, so a request must be served before the allowance is used. */
  #unsure = false;
  #barrenWaits = 0;
  #ramped = false;
  #allowanceWhenRefused = 0;

  constructor(readonly rounds = new Rounds()) {}

  /** The rate at which the provider has been serving us, once a refusal has shown that it will serve no faster. */
  get perSecond(): number | undefined {
    const { allowance, periodMs } = this.rounds;
    return allowance > 0 ? (1000 * allowance) / periodMs : undefined;
  }

  /** Far more has gone through in a round than did when we were last refused. */
  get lifted(): boolean {
    return this.rounds.allowance > this.#allowanceWhenRefused * LIFTED_FACTOR + 1;
  }

  /** `sharing` is for a bulk request while other calls need the quota too. `backlog` is how many calls are waiting. */
  readyAtMs(nowMs: number, sharing: boolean, backlog: number): number {
    const grounds = this.grounds(nowMs);
    const { rounds, waitUntilMs } = this;
    if (grounds === 'reuse') {
      if (sharing || !this.#places.available) return waitUntilMs;
      return this.#places.proven ? nowMs : Math.min(waitUntilMs, this.ramp.readyAtMs);
    }
    if (sharing && this.#bulkShare.known) return this.#bulkShare.readyAtMs;
    if (grounds === 'known') return nowMs;
    if (this.#unsure) return this.ramp.readyAtMs;
    // A call that is refused waits about a round. A backlog that is done sooner than that gains nothing by the risk.
    const nearlyDone = this.concurrency !== undefined && backlog <= rounds.allowance;
    if (nearlyDone && nowMs < waitUntilMs + rounds.periodMs) return waitUntilMs + rounds.periodMs;
    return rounds.resting(nowMs) && !this.lifted ? rounds.endsAtMs : this.ramp.readyAtMs;
  }

  /** On what grounds a request would go now. */
  grounds(nowMs: number): Exclude<Grounds, 'bypass'> {
    this.#endWait(nowMs);
    if (this.#waitingSinceMs !== undefined) return 'reuse';
    if (this.#unsure || this.inFlight >= this.#window) return 'ramp';
    if (this.concurrency !== undefined) return 'known';
    const { allowance, tentative, sent, endsAtMs } = this.rounds;
    return (nowMs >= endsAtMs ? 0 : sent) < allowance * (tentative ? TENTATIVE_SHARE : 1) ? 'known' : 'ramp';
  }

  take(nowMs: number, bypass: boolean, sharing: boolean): Grounds {
    const grounds = this.grounds(nowMs);
    if (grounds !== 'reuse') this.#roll(nowMs);
    this.rounds.sent++;
    this.#peak = Math.max(this.#peak, ++this.inFlight);
    if (bypass) return 'bypass';
    this.#ramped ||= grounds === 'ramp';
    if (grounds === 'reuse') this.#places.take();
    if (sharing && this.#bulkShare.known) this.#bulkShare.take(nowMs, 1 / this.#bulkShare.rate(nowMs));
    else if (grounds === 'ramp' || (grounds === 'reuse' && !this.#places.proven)) this.ramp.take(nowMs);
    return grounds;
  }

  answered(answer: Answer, grounds: Grounds, bulk: boolean, nowMs: number): void {
    this.#endWait(nowMs);
    if (answer.kind === 'refused') this.#refused(answer, grounds, nowMs);
    else if (answer.kind === 'served') this.#served(answer.sentAtMs, grounds, bulk);
    else if (grounds === 'reuse') this.#places.freed(false);
    // A fault is no refusal either, and holding calls in an outage is not pacing's job.
    if (answer.kind === 'refused' || this.#waitingSinceMs !== undefined) return;
    if (answer.kind === 'served') this.#unsure = false;
    if (grounds === 'ramp') this.ramp.passed(answer.sentAtMs);
  }

  #served(sentAtMs: number, grounds: Grounds, bulk: boolean): void {
    this.rounds.served++;
    if (bulk) this.rounds.bulkServed++;
    const sinceMs = this.#waitingSinceMs;
    if (grounds === 'reuse' && sentAtMs <= (sinceMs ?? Infinity)) this.#places.servedLate();
    if (sinceMs !== undefined && (grounds === 'reuse' || sentAtMs <= sinceMs)) this.#places.freed(sentAtMs > sinceMs);
  }

  #refused({ hintMs, sentAtMs }: Answer, grounds: Grounds, nowMs: number): void {
    this.ramp.refused(nowMs - sentAtMs);
    let waitMs = hintMs ?? 0;
    if (this.#waitingSinceMs === undefined) {
      waitMs = hintMs ? this.#hintedMs(hintMs, nowMs) : this.#guess.nextMs(!this.#unsure, hintMs === 0);
      this.rounds.roll(sentAtMs);
      this.#waitingSinceMs = nowMs;
      this.ramp.restart(1);
    } else if (grounds === 'reuse') {
      this.#places.refused();
      if (this.#places.holding) return;
    }
    this.#unsure = !hintMs || hintMs > MAX_HOLD_MS;
    this.waitUntilMs = Math.max(this.waitUntilMs, nowMs + Math.min(MAX_HOLD_MS, waitMs));
  }

  #hintedMs(hintMs: number, nowMs: number): number {
    const patientMs = hintMs * this.#patience;
    if (this.concurrency !== undefined) return patientMs;
    return Math.max(patientMs, this.#stretch.waitMs(hintMs, nowMs - this.waitUntilMs));
  }

  /** When others keep taking a quota that used to serve us, whole waits are let pass, so that attempts last longer. */
  get #patience(): number {
    const crowdedOut = this.rounds.allowance > 0 && this.rounds.served === 0;
    return crowdedOut ? Math.min(MAX_PATIENCE, 2 ** Math.max(0, this.#barrenWaits - BARREN_WAITS_ALLOWED)) : 1;
  }

  #roll(nowMs: number): void {
    const { rounds } = this;
    const { sent, allowance } = rounds;
    if (!rounds.roll(nowMs) || allowance === 0 || sent === 0) return;
    // A round has passed with no refusal. What it took is now known to be allowed.
    rounds.allowance = Math.max(allowance, sent);
    this.#window = this.concurrency === undefined ? Infinity : Math.max(this.#window, this.#peak);
    if (!this.#ramped) this.#restartRamp();
    this.#ramped = false;
  }

  #restartRamp(): void {
    const known = this.#unsure ? 0 : (this.concurrency ?? this.rounds.allowance);
    this.ramp.restart(Math.max(1, Math.floor(known * RAMP_SHARE)));
  }

  #endWait(nowMs: number): void {
    if (this.#waitingSinceMs === undefined || nowMs < this.waitUntilMs) return;
    this.#waitingSinceMs = undefined;
    const { rounds } = this;
    this.#stretch.roundEnded(rounds.served);
    this.#barrenWaits = rounds.served === 0 ? this.#barrenWaits + 1 : 0;
    this.#unsure ||= this.#barrenWaits > 0;
    const bulkRate = rounds.conclude(this.waitUntilMs);
    this.#allowanceWhenRefused = rounds.allowance;
    if (bulkRate > 0) this.#bulkShare.ranOut(bulkRate, rounds.periodMs, this.waitUntilMs);

    this.concurrency = this.#places.conclude(this.inFlight);
    this.#window = this.concurrency ?? Math.max(COLD_START, this.#peak, rounds.allowance / 2);
    this.#peak = 0;
    this.#ramped = false;
    this.#restartRamp();
  }
}
