import { Line } from './line.js';
import { ASSUMED_PATIENCE_MS } from './patience.js';
import { RANKS, type Ticket } from './ticket.js';

const DROP_MEMORY_MS = 1000;

/** One route's waiting requests, by rank. */
export class WaitingRoom {
  /** When the room was last empty. */
  emptyAtMs = 0;
  readonly #lines = Array.from({ length: RANKS }, () => new Line<Ticket>());
  /** Those of each rank who came to a limited route from a caller that the limit did not bind. */
  readonly #unbound = new Map<number, Set<Ticket>>();
  readonly #droppedAtMs = Array.from({ length: RANKS }, () => -Infinity);

  get size(): number {
    let size = 0;
    for (const line of this.#lines) size += line.size;
    return size;
  }

  /** The line of the lowest rank that has anyone in it. */
  get last(): Line<Ticket> | undefined {
    return this.#lines.findLast(({ size }) => size > 0);
  }

  add(ticket: Ticket, nowMs: number): void {
    if (this.size === 0) this.emptyAtMs = nowMs;
    this.#lines[ticket.rank]?.add(ticket);
    if (!ticket.route.limited || ticket.limited) return;
    this.#unbound.set(ticket.rank, (this.#unbound.get(ticket.rank) ?? new Set<Ticket>()).add(ticket));
  }

  remove(ticket: Ticket): void {
    ticket.line?.remove(ticket);
    this.#unbound.get(ticket.rank)?.delete(ticket);
  }

  next(nowMs: number): Ticket | undefined {
    const rank = this.#lines.findIndex(({ size }) => size > 0);
    return this.overrun(rank, nowMs) ? this.#lines[rank]?.newest : this.#lines[rank]?.oldest;
  }

  /** One who waits only for the event loop or a fixed ceiling, and so may pass those whom the limit holds. */
  nextUnbound(): Ticket | undefined {
    for (let rank = 0; rank < RANKS; rank++) {
      const tickets = this.#unbound.get(rank);
      if (!tickets) continue;
      for (const ticket of tickets) {
        if (!ticket.limited) return ticket;
        tickets.delete(ticket);
      }
    }
    return undefined;
  }

  /**
   * First come, first served while everyone can be. Once that fails the newest goes first: it has the most time left,
   * whereas serving the oldest would make every answer late.
   */
  overrun(rank: number, nowMs: number): boolean {
    const oldest = this.#lines[rank]?.oldest;
    if (!oldest) return false;
    // A caller that states no deadline shows its patience only by leaving, which is too late to act on.
    const { job, route } = oldest;
    const safeMs = (route.limited ? route.flow.goalMs : ASSUMED_PATIENCE_MS) / 2;
    const atRisk = job.deadlineAtMs === Infinity && nowMs - job.arrivedAtMs > safeMs;
    return atRisk || this.dropping(rank, nowMs);
  }

  /** Whether requests have been waiting for `ms` on end, or in vain. */
  pressed(ms: number, nowMs: number): boolean {
    return (this.size > 0 && nowMs - this.emptyAtMs >= ms) || this.dropping(RANKS - 1, nowMs);
  }

  dropped(rank: number, nowMs: number): void {
    this.#droppedAtMs.fill(nowMs, rank);
  }

  /** Whether a request of this rank, or of a higher one, has lately waited in vain. */
  dropping(rank: number, nowMs: number): boolean {
    return nowMs - (this.#droppedAtMs[rank] ?? -Infinity) < DROP_MEMORY_MS;
  }

  /** Those whose time to wait is up. */
  due(nowMs: number): Ticket[] {
    return this.#lines.flatMap((line) => line.filter((ticket) => nowMs >= ticket.waitUntilMs));
  }
}
