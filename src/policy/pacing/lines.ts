import { DeadlineQueue, type Expiring } from '../deadline-queue.js';
import type { Runtime } from '../runtime.js';
import type { Priority } from '../vocabulary.js';
import { type Answer, MAX_HOLD_MS } from './answer.js';
import type { Demand } from './demand.js';
import { LearnedLimit } from './learned-limit.js';
import { type Kind, Pacer } from './pacer.js';

export interface Waiter extends Expiring {
  readonly route: string;
  readonly priority: Priority;
  readonly kind: Kind;
  readonly attempts: number;
}

const LANES = 5;
const RISK_CANDIDATES = 16;
/** First attempts and refused calls wait on different terms, so neither may stand behind the other. */
const laneOf = ({ priority, kind }: Waiter): number =>
  kind === 'bulk' ? LANES - 1 : (priority === 'critical' ? 0 : 2) + Number(kind === 'first');

/** The calls that wait for one pacer. */
export class Line<Call extends Waiter> {
  readonly lanes = Array.from({ length: LANES }, () => new DeadlineQueue<Call>());

  constructor(readonly pacer: Pacer) {}

  laneOf(waiter: Waiter): DeadlineQueue<Call> {
    return this.lanes[laneOf(waiter)] as DeadlineQueue<Call>;
  }

  /** Who takes the turn of the first in a lane. One that may well be refused falls to a call with attempts to spare. */
  chosenFor(first: Call, nowMs: number): Call {
    if (first.attempts === 0 || this.pacer.learned.grounds(nowMs) !== 'ramp') return first;
    let chosen = first;
    for (let index = 1; index < RISK_CANDIDATES; index++) {
      const candidate = this.laneOf(first).at(index);
      if (candidate && candidate.attempts < chosen.attempts) chosen = candidate;
    }
    return chosen;
  }

  spent(nowMs: number): boolean {
    const { keepUntilMs, learned } = this.pacer;
    return nowMs > keepUntilMs && learned.inFlight === 0 && this.lanes.every((lane) => lane.size === 0);
  }
}

const MAX_ROUTES = 32;
/** Once this many other routes have been refused of late, the quota is taken to be one for all routes. */
const OTHER_ROUTES_TO_SHARE = 2;
const ROUTES_REMEMBERED = 8;
const SHARING_MEMORY_MS = 2 * MAX_HOLD_MS;

/**
 * Which routes share a quota. All start in one line. A route that runs out is given a line of its own, so that it
 * stalls no other, unless so many different ones run out that the quota must be the whole account's.
 */
export class Lines<Call extends Waiter> {
  #common: Line<Call>;
  readonly #routes = new Map<string, Line<Call>>();
  #refused: { route: string; atMs: number }[] = [];

  constructor(
    private readonly runtime: Runtime,
    private readonly demand: Demand,
  ) {
    this.#common = new Line(new Pacer(runtime, demand));
  }

  all(): Line<Call>[] {
    return [this.#common, ...this.#routes.values()];
  }

  of(route: string): Line<Call> {
    return (this.#routes.size > 0 && this.#routes.get(route)) || this.#common;
  }

  /** Drops what was learned too long ago to matter, and says whether nothing is left. */
  forget(nowMs: number): boolean {
    for (const [route, line] of this.#routes) if (line.spent(nowMs)) this.#routes.delete(route);
    const spent = this.#common.spent(nowMs);
    if (spent && this.#common.pacer.everRefused) this.#common = new Line(new Pacer(this.runtime, this.demand));
    return spent && this.#routes.size === 0;
  }

  /** The line that an answer on this route is about, which the answer itself may change. */
  concerned(route: string, answer: Answer, nowMs: number): Line<Call> {
    const line = this.of(route);
    const ranOut = answer.kind === 'refused' || (answer.report !== undefined && answer.report.remaining < 1);
    if (line !== this.#common || !ranOut) return line;

    const recent = this.#refused.filter(({ atMs }) => nowMs - atMs < SHARING_MEMORY_MS);
    const again = recent.some((earlier) => earlier.route === route);
    this.#refused = [...recent.slice(1 - ROUTES_REMEMBERED), { route, atMs: nowMs }];
    if (!again && recent.length >= OTHER_ROUTES_TO_SHARE) return line;
    if (this.#routes.size >= MAX_ROUTES) this.forget(nowMs);
    return this.#routes.size < MAX_ROUTES ? this.#split(route, nowMs) : this.#common;
  }

  #split(route: string, nowMs: number): Line<Call> {
    const common = this.#common;
    const learned = new LearnedLimit(common.pacer.learned.rounds.copy());
    const line = new Line<Call>(new Pacer(this.runtime, this.demand, learned));
    line.pacer.keepUntilMs = nowMs + SHARING_MEMORY_MS;
    common.lanes.forEach((lane, index) => {
      lane.moveTo(line.lanes[index] as DeadlineQueue<Call>, (waiter) => waiter.route === route);
    });
    common.pacer.reported.expire();
    this.#routes.set(route, line);
    return line;
  }
}
