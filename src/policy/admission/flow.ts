import { Acquittal } from './acquittal.js';
import { Latency, type Queue } from './latency.js';
import { Patience } from './patience.js';
import { Rate } from './rate.js';
import { Strain } from './strain.js';
import type { Job } from './ticket.js';

const MIN_CROWD = 4;
/** A crowd is this many times the requests that an answer usually overtakes, which chance alone does not produce. */
const CROWD_STRIDES = 10;
const STRIDE_WEIGHT = 0.1;
const SETTLED_GOALS = 5;
const PROMPT_FACTOR = 1.25;
/** Bulk work that gives way holds the latency at about the goal, which the evidence must not have to pass. */
const NEAR_GOAL = 0.7;

/**
 * Watches a stream of requests for a queue behind the handler. It follows the front: the latest-started request that
 * has been answered. A queue delays everyone, so it holds the front back. Slow requests, long polls and lost ones are
 * overtaken, and do not.
 */
export class Flow {
  readonly latency = new Latency();
  readonly acquittal = new Acquittal();
  /** Requests so far started, which numbers them. */
  started = 0;
  /** The latency of the request at the front. */
  frontMs = 0;
  frontAtMs = -Infinity;
  /** Infinity before the first good answer. */
  goalMs = Infinity;
  /** Set while more requests are in hand than the front would pass in `goalMs`. */
  strain: Strain | undefined;
  readonly #plain = new Patience();
  readonly #bulk = new Patience();
  /** That of bulk callers only while there are no others. */
  patience = this.#plain;
  readonly #pace = new Rate();
  readonly #settledPace = new Rate();
  #front = 0;
  #stride = 0;
  #firstAnswerAtMs = Infinity;

  /** Requests that started after the front did. */
  get pending(): number {
    return this.started - this.#front;
  }

  /** Fewer pending requests than this prove nothing. */
  get crowd(): number {
    return MIN_CROWD + CROWD_STRIDES * this.#stride;
  }

  get hasPlainCallers(): boolean {
    return this.patience === this.#plain;
  }

  get patienceMs(): number {
    return this.patience.ms(this.latency.usualMs);
  }

  /** Requests a millisecond that the front passes. */
  pace(nowMs: number): number {
    return this.#pace.at(nowMs);
  }

  /** Whether `count` requests are more than the front would pass in `goalMs`. */
  #crowdedBy(count: number, nowMs: number): boolean {
    return count > MIN_CROWD && count > MIN_CROWD + this.pace(nowMs) * this.goalMs;
  }

  /** More requests are in hand than the front can pass in time, and more keep coming. */
  surging(nowMs: number): boolean {
    return this.strain?.surging(nowMs) === true && this.#crowdedBy(this.pending, nowMs);
  }

  saturated(nowMs: number): boolean {
    if (!this.strain?.saturated(nowMs) || this.frontMs < NEAR_GOAL * this.goalMs) return false;
    return !this.acquittal.confirmedBy(this.#front, nowMs);
  }

  /** A limit was a mistake, so the evidence for it goes too. It was holding `waiting` requests. */
  acquit(waiting: number, nowMs: number): void {
    this.strain = undefined;
    this.acquittal.grant(this.started, waiting, nowMs);
  }

  arrive({ priority, arrivedAtMs, deadlineAtMs }: Job, waiting: number): void {
    (priority === 'bulk' ? this.#bulk : this.#plain).observe(deadlineAtMs - arrivedAtMs, arrivedAtMs);
    this.patience = this.#plain.anyone(arrivedAtMs) ? this.#plain : this.#bulk;
    if (!this.#crowdedBy(this.pending + waiting, arrivedAtMs)) this.strain = undefined;
    else if (this.strain) this.strain.arrive();
    else this.strain = new Strain(this.#settledRate(arrivedAtMs), arrivedAtMs);
  }

  /** Returns whether the answer says anything about a queue. */
  answered(number: number, ms: number, ok: boolean, queue: Queue, nowMs: number): boolean {
    const { latency } = this;
    if (latency.tookShortcut(ms, ok)) return false;
    if (ok) latency.addGood(ms, queue, nowMs);
    if (latency.usualMs < Infinity) this.goalMs = this.patience.goalMs(latency.usualMs);
    latency.add(ms);
    if (number > this.#front) this.#advance(number - this.#front, ms, nowMs);
    return true;
  }

  #advance(passed: number, ms: number, nowMs: number): void {
    this.#front += passed;
    this.frontMs = ms;
    this.frontAtMs = nowMs;
    this.#stride += STRIDE_WEIGHT * (passed - 1 - this.#stride);
    if (this.goalMs === Infinity) return;
    this.#firstAnswerAtMs = Math.min(this.#firstAnswerAtMs, nowMs);
    this.#pace.add(passed, this.goalMs, nowMs);
    this.#settledPace.add(passed, SETTLED_GOALS * this.goalMs, nowMs);
    if (!this.strain || this.acquittal.dismisses(this.#front)) return;
    this.strain.advance(passed, ms, ms <= PROMPT_FACTOR * this.latency.usualMs);
  }

  /** A young average has not yet filled, and is scaled up to make good the missing part. */
  #settledRate(nowMs: number): number {
    const ageMs = Math.max(this.goalMs, nowMs - this.#firstAnswerAtMs);
    return this.#settledPace.at(nowMs) / -Math.expm1(-ageMs / (SETTLED_GOALS * this.goalMs));
  }
}
