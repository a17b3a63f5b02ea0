import { Flow } from './flow.js';
import type { Queue } from './latency.js';
import { Line } from './line.js';
import { ASSUMED_PATIENCE_MS, MAX_PATIENCE_MS } from './patience.js';
import type { Ticket } from './ticket.js';
import { WaitingRoom } from './waiting-room.js';

/** A request that later ones have passed by this many latencies (a long poll, a lost handler) is in no queue. */
const OVERTAKEN_LATENCIES = 4;
const LATE_FACTOR = 1.5;
const MIN_GIVEN_UP = 4;
const MAX_GIVEN_UP = 32;
const MAX_SEARCHED = 256;
const GIVEN_UP_SHARE = 1 / 8;
const MIN_PROBE_GAP_MS = 500;
const MAX_PROBE_GAP_MS = 2000;
const PROBE_GAP_SHARE = 1 / 8;
const KNOT_GOALS = 2;
const MIN_STUCK = 3;

/** What one route has in hand. Routes are judged apart, so that a saturated one does not get the others limited. */
export class RouteLoad {
  readonly flow = new Flow();
  readonly room = new WaitingRoom();
  /** Set while the lane's in-flight limit applies to this route. */
  limited = false;
  /** Set while the route answers nothing and its callers give up. Only probes start then. */
  stalled = false;
  resumedAtMs = -Infinity;
  lastSeenAtMs = 0;
  /** Running requests, oldest first: those that started after the front did, and those that it has passed. */
  readonly #pending = new Line<Ticket>();
  readonly #overtaken = new Line<Ticket>();
  #startedAtMs = 0;
  #longestGivenUpMs = 0;
  #answeredAtMs = 0;
  #worstMs = 0;

  /** A `mixed` entry stands for many routes, so one's silence says nothing about the rest. */
  constructor(private readonly mixed = false) {}

  /** Requests that may be queued behind the handler, or at work. */
  get running(): number {
    return this.#pending.size + this.#overtaken.size;
  }

  /** Later than this, an answer is both unusually slow and of no use to any caller. */
  get lateMs(): number {
    return Math.max(this.flow.patienceMs, LATE_FACTOR * this.flow.latency.usualMs);
  }

  /** How long requests have been running with no answer to any of them. */
  silenceMs(nowMs: number): number {
    return Math.min(nowMs - this.flow.frontAtMs, this.#pending.oldest?.serviceMs(nowMs) ?? 0);
  }

  free(): void {
    this.limited = this.stalled = false;
    this.#worstMs = 0;
    this.flow.patience.forgetHangUps();
  }

  /** The requests that no later one has passed, and that have waited this share of the worst delay under the limit. */
  delayed(share: number, nowMs: number): Ticket[] {
    const { goalMs, frontMs } = this.flow;
    this.#worstMs = Math.max(this.#worstMs, goalMs, frontMs, this.silenceMs(nowMs));
    const ms = share * Math.min(this.#worstMs, this.lateMs);
    return this.#pending.filter((ticket) => ticket.serviceMs(nowMs) >= ms, MAX_SEARCHED);
  }

  start(ticket: Ticket, nowMs: number): void {
    ticket.numberInRoute = ++this.flow.started;
    this.#pending.add(ticket);
    this.#startedAtMs = nowMs;
  }

  /** Returns whether the answer says anything about a queue. */
  answered(ticket: Ticket, ms: number, ok: boolean, queue: Queue, nowMs: number): boolean {
    if (!this.flow.answered(ticket.numberInRoute, ms, ok, this.limited ? 'known' : queue, nowMs)) return false;

    this.#answeredAtMs = nowMs;
    const pending = this.#pending;
    for (let passed = pending.oldest; passed && passed.numberInRoute < ticket.numberInRoute; passed = pending.oldest) {
      pending.remove(passed);
      // Many handlers stop when their caller leaves, and being overtaken is the only sign of it.
      if (passed.leftAtMs === Infinity) this.#overtaken.add(passed);
    }
    const overtaken = this.#overtaken;
    const leadMs = Math.max(OVERTAKEN_LATENCIES * this.flow.latency.recentMs, ASSUMED_PATIENCE_MS);
    while (overtaken.oldest && overtaken.oldest.startedAtMs < ticket.startedAtMs - leadMs) {
      overtaken.remove(overtaken.oldest);
    }
    return true;
  }

  /** The route used to answer in time, no longer does, and the callers that have waited longest have given up. */
  overdue(nowMs: number): boolean {
    const { oldest, size } = this.#pending;
    if (this.mixed || !oldest || size < this.flow.crowd || nowMs - oldest.startedAtMs < this.lateMs) return false;

    const needed = Math.min(MAX_GIVEN_UP, Math.max(MIN_GIVEN_UP, GIVEN_UP_SHARE * size));
    const fairMs = this.#fairWaitMs(nowMs);
    let weight = 0;
    let majority = 0;
    let longestMs = 0;
    let ticket: Ticket | undefined = oldest;
    for (let seen = 0; ticket && seen < MAX_SEARCHED; seen++, ticket = ticket.newer) {
      const { job, leftAtMs } = ticket;
      const endMs = Math.min(leftAtMs, job.deadlineAtMs, nowMs);
      const waitedMs = endMs - job.arrivedAtMs - job.uploadMs(nowMs);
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

  /**
   * What runs may be waiting for what is held, as when a service calls itself. Their callers are content, and yet
   * nothing is answered, or half the places are kept by requests that later ones have long since passed.
   */
  knotted(nowMs: number): boolean {
    if (this.stalled || this.room.size === 0) return false;
    // A slow handler's answers are far apart even when nothing is wrong.
    const longMs = Math.max(KNOT_GOALS * this.flow.goalMs, this.flow.frontMs / 2);
    const content = ({ leftAtMs, job }: Ticket): boolean => leftAtMs === Infinity && nowMs < job.deadlineAtMs;
    const { oldest } = this.#pending;
    if (oldest && content(oldest) && Math.min(oldest.serviceMs(nowMs), nowMs - this.#answeredAtMs) >= longMs)
      return true;

    let stuck = 0;
    let ticket = this.#overtaken.oldest;
    for (; ticket && stuck < MAX_SEARCHED && nowMs - ticket.startedAtMs >= longMs; ticket = ticket.newer) {
      if (content(ticket) && ticket.serviceMs(nowMs) >= this.flow.frontMs + longMs / 2) stuck++;
    }
    return stuck >= Math.max(MIN_STUCK, Math.min(MAX_SEARCHED, this.running / 2));
  }

  /** False once a more patient caller has come, for whom the silence is not yet a failure. */
  stillStalled(nowMs: number): boolean {
    return this.silenceMs(nowMs) >= this.lateMs && this.#longestGivenUpMs >= this.#fairWaitMs(nowMs);
  }

  /** A caller who gave up sooner than this was less patient than the others, and speaks only for itself. */
  #fairWaitMs(nowMs: number): number {
    return this.silenceMs(nowMs) < MAX_PATIENCE_MS ? this.flow.patienceMs / 2 : 0;
  }

  /** Requests that will never be answered hold their places, so only a new one can show that the route is back. */
  wantsProbe(nowMs: number): boolean {
    const silenceMs = nowMs - this.flow.frontAtMs;
    const gapMs = Math.max(MIN_PROBE_GAP_MS, Math.min(MAX_PROBE_GAP_MS, PROBE_GAP_SHARE * silenceMs));
    const quietMs = Math.min(silenceMs, nowMs - this.#startedAtMs);
    return this.#pending.size > 0 && quietMs >= Math.max(gapMs, this.flow.goalMs);
  }
}
