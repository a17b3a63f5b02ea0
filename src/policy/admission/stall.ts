import { MAX_SEARCHED } from './line.js';
import { MAX_PATIENCE_MS } from './patience.js';
import type { RouteLoad } from './route-load.js';
import type { Ticket } from './ticket.js';

const LATE_FACTOR = 1.5;
const MIN_GIVEN_UP = 4;
const MAX_GIVEN_UP = 32;
const GIVEN_UP_SHARE = 1 / 8;
const WASTE_WEIGHT = 1 / 16;
const MOSTLY_WASTED = 0.75;

/** Judges, from the callers who give up, whether a route has stopped answering in time. */
export class Stall {
  #longestGivenUpMs = 0;
  /** The share of recent answers that came after their callers had given up. */
  #wasted = 0;

  constructor(private readonly route: RouteLoad) {}

  /** Later than this, an answer is both unusually slow and of no use to any caller. */
  get lateMs(): number {
    const { patienceMs, latency } = this.route.flow;
    return Math.max(patienceMs, LATE_FACTOR * latency.usualMs);
  }

  /** The route used to answer in time, no longer does, and the callers that have waited longest have given up. */
  overdue(nowMs: number): boolean {
    const { pending, flow, mixed } = this.route;
    const { oldest, size } = pending;
    if (mixed || !oldest || size < flow.crowd || nowMs - oldest.startedAtMs < this.lateMs) return false;

    const needed = Math.min(MAX_GIVEN_UP, Math.max(MIN_GIVEN_UP, GIVEN_UP_SHARE * size));
    const fairMs = this.#fairWaitMs(nowMs);
    let weight = 0;
    let majority = 0;
    let longestMs = 0;
    let ticket: Ticket | undefined = oldest;
    for (let seen = 0; ticket && seen < MAX_SEARCHED; seen++, ticket = ticket.newer) {
      const { job, leftAtMs } = ticket;
      const endMs = Math.min(leftAtMs, job.deadlineAtMs, nowMs);
      const uploadMs = job.uploadMs(nowMs);
      // One that has mostly been uploading has neither been failed nor shown any patience.
      if (uploadMs > ticket.serviceMs(nowMs)) continue;
      const waitedMs = endMs - job.arrivedAtMs - uploadMs;
      if (endMs < nowMs && waitedMs >= fairMs) {
        // Stated deadlines are already weighed against each other in `lateMs`, so fewer of them will do.
        weight += job.deadlineAtMs <= nowMs ? needed : MIN_GIVEN_UP;
        majority++;
        longestMs = Math.max(longestMs, waitedMs);
      } else if (endMs === nowMs && job.priority !== 'bulk') {
        // While one caller is content to wait, the others' hang-ups may be their own doing.
        if (weight < needed * MIN_GIVEN_UP && waitedMs < MAX_PATIENCE_MS) return false;
        if (waitedMs > LATE_FACTOR * longestMs) majority--;
      }
    }
    this.#longestGivenUpMs = longestMs;
    return weight >= needed * MIN_GIVEN_UP && majority > 0;
  }

  answered({ job, leftAtMs }: Ticket, nowMs: number): void {
    this.#wasted += WASTE_WEIGHT * (Number(Math.min(leftAtMs, job.deadlineAtMs) < nowMs) - this.#wasted);
  }

  /** A backlog is making most answers useless, though a few callers are patient enough to get theirs. */
  get futile(): boolean {
    const { flow, mixed } = this.route;
    return this.#wasted > MOSTLY_WASTED && !mixed && flow.strain !== undefined && flow.frontMs > flow.goalMs;
  }

  forgetWaste(): void {
    this.#wasted = 0;
  }

  /** Nothing has been answered for so long that every caller would have given up. */
  silent(nowMs: number): boolean {
    return this.route.silenceMs(nowMs) >= this.lateMs;
  }

  /** False once a more patient caller has come, for whom the silence is not yet a failure. */
  persists(nowMs: number): boolean {
    return this.silent(nowMs) && this.#longestGivenUpMs >= this.#fairWaitMs(nowMs);
  }

  /** A caller who gave up sooner than this was less patient than the others, and speaks only for itself. */
  #fairWaitMs(nowMs: number): number {
    return this.route.silenceMs(nowMs) < MAX_PATIENCE_MS ? this.route.flow.patienceMs / 2 : 0;
  }
}
