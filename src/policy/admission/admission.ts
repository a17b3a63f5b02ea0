import { Alarm, type Runtime } from '../runtime.js';
import { Lane } from './lane.js';
import { type EventLoop, LoopPacer } from './loop-pacer.js';
import { ASSUMED_PATIENCE_MS } from './patience.js';
import type { RouteLoad } from './route-load.js';
import { type DropReason, type Job, Ticket } from './ticket.js';

export interface AdmissionLimits {
  /** For each group; Infinity for none. */
  readonly maxConcurrent: number;
  /** For all groups together. */
  readonly maxQueue: number;
}

const MAX_GROUPS = 64;
const OTHER_GROUPS = 'other';
const SWEEP_MS = 10;
const MAX_WAIT_MS = 30_000;
/** A queue that has not emptied in this time, and loses requests, is no burst, and its callers are better told soon. */
const BURST_MS = 10_000;
/** The time after a stall in which the queue is a recovery being worked off. */
const RECOVERY_MS = 2000;

/** What a refused caller is asked to wait. Spread, so that those refused together do not come back together. */
export const retryAfterMs = (random: number): number => 1000 + 3000 * random;

/** Decides when each request starts, and which never do. */
export class Admission {
  readonly lanes = new Map<string, Lane>();
  readonly pacer: LoopPacer;
  waiting = 0;
  /** Routes that may have someone waiting. */
  readonly #queued = new Set<RouteLoad>();
  readonly #alarm: Alarm;

  constructor(
    private readonly limits: AdmissionLimits,
    private readonly host: Runtime & EventLoop,
  ) {
    this.pacer = new LoopPacer(host, (nowMs) => this.#startNext(nowMs));
    this.#alarm = new Alarm(host, () => this.#sweep());
  }

  /** Notes an arrival. Follow it with `tryStart` and, failing that, `enqueue`; or with `force`. */
  ticket(job: Job, group: string, route: string): Ticket {
    const lane = this.lanes.get(group) ?? this.#newLane(group);
    const ticket = new Ticket(job, lane, lane.routes.get(route, job.arrivedAtMs));
    lane.arrive(ticket, this.pacer.swamped(job.arrivedAtMs), job.arrivedAtMs);
    return ticket;
  }

  /** True if the request may run at once, in which case its job is not called. */
  tryStart(ticket: Ticket, nowMs: number): boolean {
    const { lane } = ticket;
    if (!this.pacer.hasTime(nowMs) || lane.full(ticket, nowMs) || lane.givesWay(ticket, nowMs)) return false;
    if (tooLate(ticket, nowMs)) return false;
    // Not ahead of one that has the better claim, and is only waiting for its turn of the loop.
    if (this.waiting > 0 && (this.#next(nowMs)?.rank ?? Infinity) <= ticket.rank) return false;
    lane.start(ticket, nowMs);
    return true;
  }

  enqueue(ticket: Ticket, nowMs: number): void {
    const { job, lane, route } = ticket;
    ticket.state = 'waiting';
    route.room.add(ticket, nowMs);
    lane.waiting++;
    const hopeless = nowMs - route.room.emptyAtMs > BURST_MS && route.room.dropping(ticket.rank, nowMs);
    const brief = hopeless || lane.givesWay(ticket, nowMs);
    const longestMs = brief ? Math.max(ASSUMED_PATIENCE_MS, lane.runMs(route)) : Infinity;
    ticket.waitUntilMs = job.arrivedAtMs + Math.min(longestMs, slackMs(ticket));

    if (this.#queued.size === 0) this.#alarm.set(nowMs + SWEEP_MS);
    this.#queued.add(route);
    this.pacer.patienceMs = route.flow.patienceMs;
    if (++this.waiting > this.limits.maxQueue) this.#makeSpace(nowMs);
    this.pacer.wake();
  }

  /** Starts the request whatever the limits, for shadow mode. Returns whether it would probably have been refused. */
  force(ticket: Ticket, nowMs: number): boolean {
    const { lane } = ticket;
    const { maxConcurrent, maxQueue } = this.limits;
    const tooLong = lane.backlogMs(ticket, nowMs) > Math.min(slackMs(ticket), BURST_MS);
    const refused = tooLong || lane.running >= maxConcurrent + maxQueue;
    lane.start(ticket, nowMs);
    return refused;
  }

  /** The handler has begun its answer. */
  answered(ticket: Ticket, ok: boolean, nowMs: number): void {
    this.pacer.answered(ticket.route.running, nowMs);
    ticket.lane.answered(ticket, ok, nowMs);
    if (this.waiting > 0) this.pacer.wake();
  }

  /** The request is over, and says nothing about capacity: something other than its handler answered it. */
  withdraw(ticket: Ticket): void {
    if (ticket.state === 'waiting') this.waiting--;
    ticket.lane.release(ticket);
    if (this.waiting > 0) this.pacer.wake();
  }

  /** The caller has hung up. */
  left(ticket: Ticket, nowMs: number): void {
    if (ticket.state === 'done') return;
    ticket.lane.left(ticket, nowMs);
    if (ticket.state === 'waiting') this.#drop(ticket, 'expired', nowMs);
  }

  /** Whether the route is working and still cannot serve all the requests like this one. */
  standing(ticket: Ticket, nowMs: number): boolean {
    const { route } = ticket;
    return !route.stalled && nowMs - route.resumedAtMs > RECOVERY_MS && route.room.dropping(ticket.rank, nowMs);
  }

  #newLane(group: string): Lane {
    const name = this.lanes.size < MAX_GROUPS ? group : OTHER_GROUPS;
    const lane = this.lanes.get(name) ?? new Lane(this.limits.maxConcurrent);
    this.lanes.set(name, lane);
    return lane;
  }

  /** The waiting request that should start next, if any may. */
  #next(nowMs: number): Ticket | undefined {
    let best: Ticket | undefined;
    let newestFirst = false;
    for (const route of this.#queued) {
      const ticket: Ticket | undefined =
        ifReady(route.room.next(nowMs), best, nowMs) ?? ifReady(route.room.nextUnbound(), best, nowMs);
      if (!ticket) continue;
      if (best && ticket.rank < best.rank) best = undefined;
      newestFirst = (best !== undefined && newestFirst) || route.room.overrun(ticket.rank, nowMs);
      if (!best || ticket.job.arrivedAtMs > best.job.arrivedAtMs === newestFirst) best = ticket;
    }
    return best;
  }

  #startNext(nowMs: number): boolean {
    const ticket = this.#next(nowMs);
    if (ticket) this.#start(ticket, nowMs);
    return ticket !== undefined;
  }

  #start(ticket: Ticket, nowMs: number): void {
    const { job, lane } = ticket;
    if (tooLate(ticket, nowMs)) {
      this.#drop(ticket, 'expired', nowMs);
      return;
    }
    this.waiting--;
    lane.start(ticket, nowMs);
    job.start(nowMs);
  }

  #drop(ticket: Ticket, reason: DropReason, nowMs: number): void {
    const { job, lane, route } = ticket;
    // A caller that left sooner than others would was impatient, not kept waiting.
    const waitedMs = nowMs - job.arrivedAtMs;
    const impatient = waitedMs < Math.min(ASSUMED_PATIENCE_MS, route.flow.patienceMs) / 4;
    if (!impatient || route.limited || this.waiting > this.limits.maxQueue) route.room.dropped(ticket.rank, nowMs);
    this.waiting--;
    lane.release(ticket);
    job.drop(reason, nowMs);
  }

  /** The lowest priority pays, and within it the oldest of the longest line. */
  #makeSpace(nowMs: number): void {
    let least: Ticket | undefined;
    for (const { room } of this.#queued) {
      const ticket = room.last?.oldest;
      if (ticket && (!least || (ticket.rank - least.rank || lineLength(ticket) - lineLength(least)) > 0))
        least = ticket;
    }
    if (least) this.#giveUp(least, nowMs);
  }

  #giveUp(ticket: Ticket, nowMs: number): void {
    const { job, lane } = ticket;
    const neededNoWait = !ticket.limited && !lane.full(ticket, nowMs) && !this.pacer.behind(nowMs);
    if (neededNoWait) this.#start(ticket, nowMs);
    else this.#drop(ticket, nowMs >= job.deadlineAtMs ? 'expired' : 'overload', nowMs);
  }

  #sweep(): void {
    for (const lane of this.lanes.values()) lane.review(this.host.now());
    for (const route of this.#queued) {
      for (const ticket of route.room.due(this.host.now())) {
        if (ticket.state === 'waiting') this.#giveUp(ticket, this.host.now());
      }
      if (route.room.size === 0) this.#queued.delete(route);
    }
    if (this.#queued.size === 0) return;
    this.#alarm.set(this.host.now() + SWEEP_MS);
    this.pacer.wake();
  }
}

/** The ticket, if it may start and ranks no lower than `best`. */
function ifReady(ticket: Ticket | undefined, best: Ticket | undefined, nowMs: number): Ticket | undefined {
  if (!ticket || (best && ticket.rank > best.rank)) return undefined;
  return ticket.lane.full(ticket, nowMs) || ticket.lane.givesWay(ticket, nowMs) ? undefined : ticket;
}

const tooLate = (ticket: Ticket, nowMs: number): boolean =>
  nowMs + ticket.lane.soonestMs(ticket, nowMs) >= ticket.job.deadlineAtMs;

const lineLength = (ticket: Ticket): number => ticket.line?.size ?? 0;

/** How long a request may wait and still be answered, or refused, before its caller stops listening. */
function slackMs({ job, lane, route }: Ticket): number {
  const patienceMs = job.deadlineAtMs - job.arrivedAtMs;
  return Math.min(MAX_WAIT_MS, 0.8 * patienceMs, Math.max(patienceMs / 4, patienceMs - 1.5 * lane.runMs(route)));
}
