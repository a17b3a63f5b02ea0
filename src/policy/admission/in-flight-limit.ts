import type { Flow } from './flow.js';
import { Rate } from './rate.js';
import type { RouteLoad } from './route-load.js';
import { Scope } from './scope.js';
import type { Ticket } from './ticket.js';

/** Bulk work that gives way holds the latency at about the goal, which the evidence must not have to pass. */
export const NEAR_GOAL = 0.7;
const MIN_LIMIT = 2;
const WEIGHT = 0.125;
/** A route with less than this share of the others' delay is not in their queue. */
const INNOCENT_SHARE = 0.25;
const SEVERAL_ROUTES = 3;
const ROUND_ANSWERS = 8;
/** With this share of the requests in flight, a queue's latency would have fallen below `NO_QUICKER`. */
const FAR_FEWER = 0.7;
const NO_QUICKER = 0.9;
const FAR_OFF = 4;
const LATE_SHARE = 0.9;
const LATE_CUT = 0.6;

/** Means over some answers to requests that all started after the round before had ended. */
interface Round {
  count: number;
  inFlight: number;
  ms: number;
}

/**
 * The limit on a lane's saturated routes, which exists only while there are any. It lets in as many requests as the
 * routes answer in their goal latency (Little's law). The workers stay busy, and the rest of the backlog waits in our
 * queue, where it can still be ordered or dropped. With capacity to spare, answers beat the goal and the limit grows.
 */
export class InFlightLimit {
  readonly routes = new Set<RouteLoad>();
  readonly scope = new Scope();
  /** When a queue last stood behind this limit. */
  boundAtMs: number;
  readonly #rate = new Rate();
  readonly #sinceMs: number;
  #usualMs: number;
  #goalMs: number;
  #delayMs = 0;
  #uploadMs = 0;
  #lean = false;
  #roundFromMs: number;
  #round: Round = { count: 0, inFlight: 0, ms: 0 };
  #missed: Round | undefined;

  constructor(usualMs: number, goalMs: number, nowMs: number) {
    this.#usualMs = usualMs;
    this.#goalMs = goalMs;
    this.boundAtMs = this.#sinceMs = this.#roundFromMs = nowMs;
  }

  get goalMs(): number {
    return this.#goalMs;
  }

  /** A stalled route is left out, or its requests would take every place. */
  get running(): number {
    let running = 0;
    for (const route of this.routes) if (!route.stalled) running += route.running;
    return running;
  }

  value(nowMs: number): number {
    return Math.max(MIN_LIMIT, Math.floor(this.#rate.at(nowMs) * (this.#goalMs + this.#uploadMs)) + 1);
  }

  cover(route: RouteLoad, nowMs: number): void {
    route.limited = true;
    this.routes.add(route);
    this.#rate.add(route.flow.pace(nowMs) * this.#goalMs, this.#goalMs, nowMs);
    // Its requests were in the queue without being counted, so the rounds so far prove nothing.
    this.#missed = undefined;
    this.#nextRound(nowMs);
  }

  /** The queue is for the CPU. */
  makeLean({ flow }: RouteLoad): void {
    if (!this.#lean) this.#goalMs = flow.patience.goalMs(flow.latency.usualMs, true);
    this.#lean = true;
    // That is measured, and no caller can imitate it.
    this.scope.includeAll();
  }

  /** Brings in the callers whose requests are now delayed as those that caused the limit were. */
  widen(nowMs: number): void {
    // At first the evidence is already in, and the only question is whose it was.
    const share = this.scope.empty ? 0 : NEAR_GOAL;
    const delayed = [...this.routes].flatMap((route) => route.delayed(share, nowMs));
    this.scope.widen(delayed.map(({ job }) => job));
  }

  uncover(route: RouteLoad): void {
    route.free();
    this.routes.delete(route);
  }

  /** Whether the flow's latest answer waited about as long as the limit lets requests wait. */
  delays({ frontMs, latency }: Flow): boolean {
    return frontMs - latency.usualMs > (this.#goalMs - this.#usualMs) / 3;
  }

  /** Whether a route is taken to be waiting for the same thing as the covered ones. `all` is the whole lane's flow. */
  sharedBy(route: RouteLoad, all: Flow, nowMs: number): boolean {
    const { flow } = route;
    const { usualMs, recentMs } = flow.latency;
    if (usualMs === Infinity) return false;
    // A quiet route would be slow to show it. When several have, and nothing is prompt, it must show the opposite.
    if (this.routes.size >= SEVERAL_ROUTES && this.delays(all)) {
      return flow.frontAtMs < this.#sinceMs || this.delays(flow);
    }
    const lagMs = Math.max(Math.min(flow.frontMs, recentMs), route.running > MIN_LIMIT ? route.silenceMs(nowMs) : 0);
    return lagMs > usualMs + Math.max(usualMs, this.#goalMs - this.#usualMs);
  }

  answered({ job, route, startedAtMs, inFlight }: Ticket, ms: number, nowMs: number): void {
    const { latency, patience, patienceMs } = route.flow;
    this.#rate.add(1, this.#goalMs, nowMs);
    this.#uploadMs += WEIGHT * (job.uploadMs(nowMs) - this.#uploadMs);
    if (latency.usualMs === Infinity) return;
    const goalMs = patience.goalMs(latency.usualMs, this.#lean);
    this.#usualMs += WEIGHT * (latency.usualMs - this.#usualMs);
    this.#goalMs += WEIGHT * (goalMs - this.#goalMs);
    this.#delayMs += WEIGHT * (ms - latency.usualMs - this.#delayMs);
    const queueStands = this.#delayMs > (this.#goalMs - this.#usualMs) / 2;
    if (
      queueStands &&
      Math.max(ms, latency.recentMs) - latency.usualMs < INNOCENT_SHARE * this.#delayMs &&
      this.routes.size > 1
    ) {
      this.uncover(route);
    }
    if (startedAtMs < this.#roundFromMs || inFlight === 0) return;

    const round = this.#round;
    round.count++;
    round.inFlight += (inFlight - round.inFlight) / round.count;
    round.ms += (ms - round.ms) / round.count;
    const farOff = round.ms > FAR_OFF * this.#goalMs;
    if (round.count < Math.min(ROUND_ANSWERS, (farOff ? 1 : 2) * round.inFlight)) return;
    this.#judge(round, patienceMs, nowMs);
    this.#nextRound(nowMs);
  }

  #nextRound(nowMs: number): void {
    this.#round = { count: 0, inFlight: 0, ms: 0 };
    this.#roundFromMs = nowMs;
  }

  /** Corrects the usual latency, on which the goal rests and which cannot be seen while there is a queue. */
  #judge(round: Round, patienceMs: number, nowMs: number): void {
    const missed = this.#missed;
    // At its floor the limit can cut no further, though probes may keep more than that in flight.
    const floored = this.value(nowMs) <= MIN_LIMIT;
    if (round.ms <= this.#goalMs) {
      this.#missed = undefined;
      // The goal is met and callers are late all the same, so what was taken for usual had a queue in it.
      if (round.ms > LATE_SHARE * patienceMs) this.#rescale(LATE_CUT);
    } else if (!missed || round.ms < NO_QUICKER * missed.ms || (!floored && round.inFlight > missed.inFlight)) {
      this.#missed = round;
    } else if (floored || round.inFlight <= FAR_FEWER * missed.inFlight) {
      // Far fewer in flight are no quicker: the time is the handlers' own, and no limit can cut it.
      this.#rescale(Math.min(round.ms, missed.ms) / this.#usualMs);
      // The cut that showed this is taken back. One that was far off has left too little to grow back from.
      if (round.ms > FAR_OFF * this.#goalMs) for (const route of this.routes) this.uncover(route);
      this.#rate.add(Math.max(0, missed.inFlight - round.inFlight), round.ms, nowMs);
    }
  }

  #rescale(factor: number): void {
    for (const { flow } of this.routes) flow.latency.usualMs *= factor;
    this.#missed = undefined;
  }
}
