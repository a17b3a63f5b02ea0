import { Flow } from './flow.js';
import type { Queue } from './latency.js';
import { Line, MAX_SEARCHED } from './line.js';
import { ASSUMED_PATIENCE_MS } from './patience.js';
import { Stall } from './stall.js';
import type { Ticket } from './ticket.js';
import { WaitingRoom } from './waiting-room.js';

/** A request that later ones have passed by this many latencies (a long poll, a lost handler) is in no queue. */
const OVERTAKEN_LATENCIES = 4;
const MIN_PROBE_GAP_MS = 500;
const MAX_PROBE_GAP_MS = 2000;
const PROBE_GAP_SHARE = 1 / 8;

/** What one route has in hand. Routes are judged apart, so that a saturated one does not get the others limited. */
export class RouteLoad {
  readonly flow = new Flow();
  readonly room = new WaitingRoom();
  readonly stall = new Stall(this);
  /** Set while the lane's in-flight limit applies to this route. */
  limited = false;
  /** Set while the route answers nothing and its callers give up. Only probes start then. */
  stalled = false;
  resumedAtMs = -Infinity;
  lastSeenAtMs = 0;
  /** Running requests, oldest first: those that started after the front did, and those that it has passed. */
  readonly pending = new Line<Ticket>();
  readonly overtaken = new Line<Ticket>();
  #startedAtMs = 0;
  /** As the flow's `frontAtMs`, but by the order in which bodies were received, which is that of a queue. */
  #movedAtMs = -Infinity;
  #frontReceivedAtMs = -Infinity;
  #worstMs = 0;
  /** Each pending request up to this one is bound by the limit or has been reported, and needs no second look. */
  #searchedTo: Ticket | undefined;

  /** A `mixed` entry stands for many routes, so one's silence says nothing about the rest. */
  constructor(readonly mixed = false) {}

  /** Requests that may be queued behind the handler, or at work. */
  get running(): number {
    return this.pending.size + this.overtaken.size;
  }

  /** How long requests have been running with no answer to any of them. */
  silenceMs(nowMs: number): number {
    let longestMs = 0;
    let ticket = this.pending.oldest;
    // The oldest has waited longest, unless it was uploading.
    for (let seen = 0; ticket && seen < MAX_SEARCHED && nowMs - ticket.startedAtMs > longestMs; seen++) {
      longestMs = Math.max(longestMs, ticket.serviceMs(nowMs));
      ticket = ticket.newer;
    }
    return Math.min(longestMs, nowMs - this.#movedAtMs);
  }

  free(): void {
    this.limited = this.stalled = false;
    this.#worstMs = 0;
    this.#searchedTo = undefined;
    this.flow.patience.forgetHangUps();
    this.stall.forgetWaste();
  }

  /** Pending requests that the limit does not bind, and that have newly waited this share of the worst delay under it. */
  newlyDelayed(share: number, nowMs: number): Ticket[] {
    const { goalMs, frontMs } = this.flow;
    this.#worstMs = Math.max(this.#worstMs, goalMs, frontMs, this.silenceMs(nowMs));
    const ms = share * Math.min(this.#worstMs, this.stall.lateMs);
    if (this.#searchedTo?.line !== this.pending) this.#searchedTo = undefined;
    const delayed: Ticket[] = [];
    let ticket = this.#searchedTo ? this.#searchedTo.newer : this.pending.oldest;
    for (let seen = 0; ticket && seen < MAX_SEARCHED && nowMs - ticket.startedAtMs >= ms; seen++) {
      const { limited, older } = ticket;
      const witness = !limited && ticket.serviceMs(nowMs) >= ms;
      if (witness) delayed.push(ticket);
      // One that was uploading may yet be delayed.
      if ((limited || witness) && older === this.#searchedTo) this.#searchedTo = ticket;
      ticket = ticket.newer;
    }
    return delayed;
  }

  start(ticket: Ticket, nowMs: number): void {
    ticket.numberInRoute = ++this.flow.started;
    this.pending.add(ticket);
    this.#startedAtMs = nowMs;
  }

  /** Returns whether the answer says anything about a queue. */
  answered(ticket: Ticket, ms: number, ok: boolean, queue: Queue, nowMs: number): boolean {
    if (!this.flow.answered(ticket.numberInRoute, ms, ok, this.limited ? 'known' : queue, nowMs)) return false;
    this.stall.answered(ticket, nowMs);

    if (nowMs - ms >= this.#frontReceivedAtMs) {
      this.#movedAtMs = nowMs;
      this.#frontReceivedAtMs = nowMs - ms;
    }
    const { pending, overtaken } = this;
    for (let passed = pending.oldest; passed && passed.numberInRoute < ticket.numberInRoute; passed = pending.oldest) {
      pending.remove(passed);
      // Many handlers stop when their caller leaves, and being overtaken is the only sign of it.
      if (passed.leftAtMs === Infinity) this.overtaken.add(passed);
    }
    const leadMs = Math.max(OVERTAKEN_LATENCIES * this.flow.latency.recentMs, ASSUMED_PATIENCE_MS);
    while (overtaken.oldest && overtaken.oldest.startedAtMs < ticket.startedAtMs - leadMs) {
      overtaken.remove(overtaken.oldest);
    }
    return true;
  }

  /** Requests that will never be answered hold their places, so only a new one can show that the route is back. */
  wantsProbe(nowMs: number): boolean {
    const silenceMs = nowMs - this.flow.frontAtMs;
    const gapMs = Math.max(MIN_PROBE_GAP_MS, Math.min(MAX_PROBE_GAP_MS, PROBE_GAP_SHARE * silenceMs));
    const quietMs = Math.min(silenceMs, nowMs - this.#startedAtMs);
    return this.pending.size > 0 && quietMs >= Math.max(gapMs, this.flow.goalMs);
  }
}
