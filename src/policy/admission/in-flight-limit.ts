import { Experiment, type Finding } from './experiment.js';
import type { Flow } from './flow.js';
import { MAX_SEARCHED } from './line.js';
import { Rate } from './rate.js';
import type { RouteLoad } from './route-load.js';
import { Scope } from './scope.js';
import type { Job, Ticket } from './ticket.js';

/** Other callers' requests that have waited this share of the worst delay are in the same queue. */
const ALIKE_SHARE = 0.7;
const MIN_LIMIT = 2;
const WEIGHT = 0.125;
/** A route with less than this share of the others' delay is not in their queue. */
const INNOCENT_SHARE = 0.25;
const SEVERAL_ROUTES = 3;
/** A longer upload is overtaken and loses its place, and must not raise the limit as if it had kept it. */
const MAX_UPLOAD_GOALS = 4;
const LATE_SHARE = 0.9;
const LATE_CUT = 0.6;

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
  readonly #experiment = new Experiment();
  readonly #sinceMs: number;
  #usualMs: number;
  #goalMs: number;
  #delayMs = 0;
  #uploadMs = 0;
  #lean = false;

  constructor(usualMs: number, goalMs: number, nowMs: number) {
    this.#usualMs = usualMs;
    this.#goalMs = goalMs;
    this.boundAtMs = this.#sinceMs = nowMs;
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

  /** A request keeps its place while its body arrives, so that time needs places too. */
  value(nowMs: number): number {
    return Math.max(MIN_LIMIT, Math.floor(this.#rate.at(nowMs) * (this.#goalMs + this.#uploadMs)) + 1);
  }

  cover(route: RouteLoad, nowMs: number): void {
    route.limited = true;
    route.flow.acquittal.revoke();
    this.routes.add(route);
    this.#rate.add(route.flow.pace(nowMs) * this.#goalMs, this.#goalMs, nowMs);
    this.#experiment.restart(this.running, nowMs);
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
    const jobs = (of: (route: RouteLoad) => Ticket[]): Job[] => [...this.routes].flatMap(of).map(({ job }) => job);
    if (this.scope.empty) this.scope.open(jobs(({ pending }) => pending.filter(() => true, MAX_SEARCHED)));
    if (!this.scope.empty) this.scope.delayed(jobs((route) => route.newlyDelayed(ALIKE_SHARE, nowMs)));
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
    if (usualMs === Infinity || flow.acquittal.stands(nowMs)) return false;
    // A quiet route would be slow to show it. When several have, and nothing is prompt, it must show the opposite.
    if (this.routes.size >= SEVERAL_ROUTES && this.delays(all)) {
      return flow.frontAtMs < this.#sinceMs || this.delays(flow);
    }
    const lagMs = Math.max(Math.min(flow.frontMs, recentMs), route.running > MIN_LIMIT ? route.silenceMs(nowMs) : 0);
    return lagMs > usualMs + Math.max(usualMs, this.#goalMs - this.#usualMs);
  }

  /** Returns false if the limit has turned out to be a mistake. */
  answered(ticket: Ticket, ms: number, nowMs: number): boolean {
    const { job, route } = ticket;
    const { latency, patience, patienceMs } = route.flow;
    this.#rate.add(1, this.#goalMs, nowMs);
    this.#uploadMs += WEIGHT * (Math.min(job.uploadMs(nowMs), MAX_UPLOAD_GOALS * this.#goalMs) - this.#uploadMs);
    if (latency.usualMs === Infinity) return true;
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

    const finding = this.#experiment.answered(ticket, ms, this.#goalMs, this.value(nowMs) <= MIN_LIMIT, nowMs);
    if (finding) this.#correct(finding, patienceMs, nowMs);
    return finding?.kind !== 'mistake';
  }

  /** Corrects the usual latency, on which the goal rests and which cannot be seen while there is a queue. */
  #correct(finding: Finding, patienceMs: number, nowMs: number): void {
    if (finding.kind !== 'goal-met') this.#rescale(finding.ms / this.#usualMs);
    // The goal is met and callers are late all the same, so what was taken for usual had a queue in it.
    else if (finding.ms > LATE_SHARE * patienceMs) this.#rescale(LATE_CUT);
    if (finding.kind === 'own-time') this.#rate.add(finding.cut, finding.cutMs, nowMs);
  }

  #rescale(factor: number): void {
    for (const { flow } of this.routes) flow.latency.usualMs *= factor;
  }
}
