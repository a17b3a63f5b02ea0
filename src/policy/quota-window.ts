import type { Allowance, QuotaDecision, QuotaTerms } from './quota.js';

/** A sliding window books together the requests of one such part of it, which bounds a key's size at any limit. */
export const SLICES = 32;

interface Booking {
  readonly openedAtMs: number;
  used: number;
  expiresAtMs: number;
}

/**
 * Counts what was taken until it expires. A fixed window is one booking, which expires a window after it was opened.
 * A sliding window's bookings each expire a window after their last request: never early, so no span of that length
 * ever holds more than the limit.
 */
export class QuotaWindow implements Allowance {
  #bookings: Booking[] = [];
  #used = 0;

  constructor(private readonly sliding: boolean) {}

  get idleAtMs(): number {
    return this.#bookings.at(-1)?.expiresAtMs ?? -Infinity;
  }

  take({ limit, windowMs }: QuotaTerms, cost: number, nowMs: number): QuotaDecision {
    const atMs = Math.floor(nowMs);
    while ((this.#bookings[0]?.expiresAtMs ?? Infinity) <= atMs) this.#used -= this.#bookings.shift()?.used ?? 0;

    const allowed = this.#used + cost <= limit;
    const ticket = allowed ? this.#book(cost, windowMs, atMs) : 0;
    const resetAtMs = this.#freesAtMs(allowed ? 1 : this.#used + cost - limit);
    return { allowed, remaining: Math.max(0, limit - this.#used), resetMs: Math.ceil(resetAtMs - atMs), ticket };
  }

  giveBack(_windowMs: number, cost: number, ticket: number): void {
    const booking = this.#bookings.find(({ openedAtMs }) => openedAtMs === ticket);
    if (!booking) return;
    const returned = Math.min(cost, booking.used);
    booking.used -= returned;
    this.#used -= returned;
  }

  #book(cost: number, windowMs: number, atMs: number): number {
    this.#used += cost;
    const last = this.#bookings.at(-1);
    if (last && (!this.sliding || atMs - last.openedAtMs < windowMs / SLICES)) {
      last.used += cost;
      if (this.sliding) last.expiresAtMs = Math.max(last.expiresAtMs, atMs + windowMs);
      return last.openedAtMs;
    }
    const booking = { openedAtMs: atMs, used: cost, expiresAtMs: atMs + windowMs };
    // A first push would reserve room for 17, and most keys never have a second.
    if (last) this.#bookings.push(booking);
    else this.#bookings = [booking];
    return atMs;
  }

  #freesAtMs(units: number): number {
    let freed = 0;
    for (const { used, expiresAtMs } of this.#bookings) {
      freed += used;
      if (freed >= units) return expiresAtMs;
    }
    return this.idleAtMs;
  }
}
