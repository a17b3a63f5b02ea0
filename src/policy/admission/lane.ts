import { Flow } from './flow.js';
import { InFlightLimit } from './in-flight-limit.js';
import { knotted } from './knot.js';
import type { RouteLoad } from './route-load.js';
import { RouteTable } from './route-table.js';
import type { Job, Ticket } from './ticket.js';

/** The limit is lifted once no queue has stood behind it for this long. */
const LIFT_AFTER_MS = 5000;
/** A handler that stops when its caller leaves never answers, and must not keep its place for ever. */
const FORGET_AFTER_MS = 10_000;

/** One group of requests that share a capacity: what runs, and whether more may start. */
export class Lane {
  running = 0;
  waiting = 0;
  readonly routes = new RouteTable();
  #limit: InFlightLimit | undefined;
  /** All routes together, which shows an overload sooner when it is spread thinly over many. */
  readonly #flow = new Flow();
  readonly #abandoned = new Set<Ticket>();

  constructor(readonly ceiling: number) {}

  /** The most requests that may run, of those that are limited; Infinity while none is. */
  limit(nowMs: number): number {
    this.#age(nowMs);
    return Math.min(this.ceiling, this.#limit?.routes.size ? this.#limit.value(nowMs) : Infinity);
  }

  /** Weighs the evidence on the ticket's route. Only arrivals need a decision, so a healthy lane needs no timer. */
  arrive({ job, route }: Ticket, cpuBound: boolean, nowMs: number): void {
    const { flow } = route;
    this.#age(nowMs);
    this.#flow.arrive(job, this.waiting);
    flow.arrive(job, route.room.size);
    if (cpuBound && flow.latency.recentMs > flow.patience.goalMs(flow.latency.usualMs, true)) {
      if (!route.limited) this.#impose(flow, nowMs).cover(route, nowMs);
      this.#limit?.makeLean(route);
    }
    if (!flow.strain && !this.#flow.strain && !this.#limit) return;

    const overdue = !route.stalled && route.stall.overdue(nowMs);
    if (!this.#limit && this.#flow.saturated(nowMs)) this.#coverDelayed(nowMs);
    const saturated = flow.saturated(nowMs);
    const futile = route.stall.futile && !flow.acquittal.stands(nowMs);
    if (!route.limited && (overdue || saturated || futile || this.#limit?.sharedBy(route, this.#flow, nowMs))) {
      this.#impose(flow, nowMs).cover(route, nowMs);
    }
    if (saturated) this.#limit?.scope.surge();
    else if (overdue || futile) this.#limit?.scope.reach(overdue ? Infinity : flow.frontMs);
    if (overdue && route.stall.silent(nowMs)) route.stalled = true;
    else if (route.stalled && !route.stall.persists(nowMs)) this.#free(route);
    if (route.limited && !this.suspects(job)) this.#limit?.widen(nowMs);
  }

  /** Whether the limit, if there is one, applies to this job's caller. */
  suspects(job: Job): boolean {
    return this.#limit?.scope.includes(job) === true;
  }

  /** Whether a limit forbids starting this request now. */
  full({ route, limited }: Ticket, nowMs: number): boolean {
    if (this.running >= this.ceiling) return true;
    const limit = this.#limit;
    if (!limited || !limit || (!route.stalled && limit.running < limit.value(nowMs))) return false;
    // The limit follows the traffic, so even light traffic touches it now and then. That is no reason to keep it.
    if (route.stalled || route.room.pressed(limit.goalMs, nowMs)) limit.boundAtMs = nowMs;
    return !route.wantsProbe(nowMs);
  }

  /**
   * A sudden overload fills a pool before its answers can show it. So bulk work gives way to other callers as soon as
   * requests surge. That is only a suspicion: it may delay a request, and never refuses one.
   */
  givesWay({ job, route, limited }: Ticket, nowMs: number): boolean {
    if (job.priority !== 'bulk' || limited || !this.#flow.hasPlainCallers) return false;
    return route.flow.surging(nowMs) || this.#flow.surging(nowMs);
  }

  /** How long a request of this route would take once started. */
  runMs({ flow, limited }: RouteLoad): number {
    if (limited) return Math.min(flow.goalMs, this.#limit?.goalMs ?? Infinity);
    return flow.strain ? Math.max(flow.goalMs, flow.latency.recentMs) : flow.latency.recentMs;
  }

  /** The least time in which a request of this route would be answered, if that is known: 0 unless it is limited. */
  soonestMs({ route, limited }: Ticket, nowMs: number): number {
    // With nothing running there would be no answer to correct the estimate.
    if (!limited || route.stalled || route.running === 0 || !this.#limit) return 0;
    const { running, goalMs } = this.#limit;
    return Math.max(route.flow.latency.usualMs, goalMs * Math.min(1, running / this.#limit.value(nowMs)));
  }

  /** How long a request would wait for a place, were everything that runs beyond the limits waiting ahead of it. */
  backlogMs(ticket: Ticket, nowMs: number): number {
    const { route, limited } = ticket;
    if (!this.full(ticket, nowMs)) return 0;
    if (limited && route.stalled) return Infinity;
    const limit = limited ? this.#limit : undefined;
    const crowding = Math.max((this.running + 1) / this.ceiling, limit ? (limit.running + 1) / limit.value(nowMs) : 0);
    return (crowding - 1) * this.runMs(route);
  }

  start(ticket: Ticket, nowMs: number): void {
    const { route } = ticket;
    this.release(ticket);
    ticket.state = 'running';
    ticket.startedAtMs = nowMs;
    ticket.numberInLane = ++this.#flow.started;
    route.start(ticket, nowMs);
    this.running++;
    if (!ticket.limited || route.stalled || !this.#limit) return;
    ticket.inFlight = this.#limit.running;
    ticket.probe = ticket.inFlight > this.#limit.value(nowMs);
  }

  answered(ticket: Ticket, ok: boolean, nowMs: number): void {
    const { route } = ticket;
    const ms = Math.max(0.01, ticket.serviceMs(nowMs));
    const probeOvertook = ticket.probe && ticket.older !== undefined && route.silenceMs(nowMs) > ms + route.flow.goalMs;
    this.release(ticket);
    const queue = this.#limit || this.#flow.strain ? 'suspected' : 'none';
    this.#flow.answered(ticket.numberInLane, ms, ok, this.#limit ? 'known' : queue, nowMs);
    if (!route.answered(ticket, ms, ok, queue, nowMs) || !route.limited) return;

    if (route.stalled) {
      route.stalled = false;
      route.resumedAtMs = nowMs;
      // A probe has overtaken the rest, so they were lost and there is no backlog to work off.
      if (ms <= route.flow.goalMs && route.flow.pending < route.flow.crowd) this.#free(route);
    }
    // No queue lets a latecomer through promptly. The others wait for something else, such as a call to this service.
    if (probeOvertook && ms <= route.flow.goalMs) this.#acquit(route, nowMs);
    const limit = this.#limit;
    if (!limit || !route.limited || limit.answered(ticket, ms, nowMs)) return;
    for (const covered of limit.routes) this.#acquit(covered, nowMs);
  }

  /** Frees the ticket's place, if it has one. */
  release(ticket: Ticket): void {
    if (ticket.state === 'running') this.running--;
    else if (ticket.state === 'waiting') {
      this.waiting--;
      ticket.route.room.remove(ticket);
    }
    ticket.state = 'done';
    ticket.line?.remove(ticket);
    if (ticket.leftAtMs < Infinity) this.#abandoned.delete(ticket);
  }

  /** A handler works on after its caller has left, so a running request keeps its place. */
  left(ticket: Ticket, nowMs: number): void {
    const { job, route } = ticket;
    if (route.limited && job.deadlineAtMs === Infinity) {
      route.flow.patience.hungUp(nowMs - job.arrivedAtMs);
      if (this.#limit?.scope.empty === false) this.#limit.scope.widen([job]);
    }
    if (ticket.state !== 'running') return;
    ticket.leftAtMs = nowMs;
    this.#abandoned.add(ticket);
  }

  /** Called while requests wait, since no arrival or answer may come. */
  review(nowMs: number): void {
    this.#forgetAbandoned(nowMs);
    for (const route of this.#limit?.routes ?? []) if (knotted(route, nowMs)) this.#acquit(route, nowMs);
  }

  #forgetAbandoned(nowMs: number): void {
    if (this.#abandoned.size === 0) return;
    for (const ticket of this.#abandoned) {
      if (nowMs - ticket.leftAtMs < FORGET_AFTER_MS) return;
      this.release(ticket);
    }
  }

  #age(nowMs: number): void {
    this.#forgetAbandoned(nowMs);
    const limit = this.#limit;
    if (!limit || nowMs - limit.boundAtMs < Math.max(LIFT_AFTER_MS, 4 * limit.goalMs)) return;
    for (const route of limit.routes) limit.uncover(route);
    this.#limit = undefined;
  }

  /** A limit left empty would take the route back at the next arrival. */
  #free(route: RouteLoad): void {
    this.#limit?.uncover(route);
    if (this.#limit?.routes.size === 0) this.#limit = undefined;
  }

  #acquit(route: RouteLoad, nowMs: number): void {
    route.flow.acquit(route.room.size, nowMs);
    this.#flow.acquit(this.waiting, nowMs);
    this.#free(route);
  }

  #coverDelayed(nowMs: number): void {
    const limit = this.#impose(this.#flow, nowMs);
    limit.scope.surge();
    for (const route of this.routes.all()) {
      if (nowMs - route.flow.frontAtMs < limit.goalMs && limit.delays(route.flow)) limit.cover(route, nowMs);
    }
  }

  #impose({ latency, goalMs }: Flow, nowMs: number): InFlightLimit {
    this.#flow.acquittal.revoke();
    this.#limit ??= new InFlightLimit(latency.usualMs, goalMs, nowMs);
    return this.#limit;
  }
}
