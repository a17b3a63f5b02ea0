import { MAX_HOLD_MS, type Report } from './answer.js';
import type { Demand } from './demand.js';

/** A reset is often rounded up to whole seconds. */
const ROUNDING_MS = 1000;
/** Or a small quota would starve bulk work. */
const MAX_KEPT_SHARE = 0.6;
const FALL_WEIGHT = 0.15;
const MAX_FALL = 32;
const DISTRUST_MS = 60_000;
/** How long the first request after a reset is given to bring a new report. */
export const FRESH_REPORT_MS = 250;

/** The quota left as RateLimit fields report it, less the requests that are on their way. */
export class ReportedQuota {
  /** The last reset was so near that it may have meant "any moment now", as a concurrency limit's does. */
  vague = false;
  #remaining = Infinity;
  #highest = 0;
  /** How far the count falls with each request of ours. Above 1, other clients are drawing on it too. */
  #meanFall = 1;
  /** The report is out of date, and a request has gone to bring a new one. */
  #asking = false;
  #reportedAtMs = -Infinity;
  #resetAtMs = -Infinity;
  #firstResetAtMs = -Infinity;
  #staleAtMs = Infinity;
  #holdsUntilMs = -Infinity;
  #distrustedUntilMs = -Infinity;

  readyAtMs(nowMs: number, inFlight: number, keptFor: Demand | undefined): number {
    if (nowMs < this.#distrustedUntilMs) return nowMs;
    const needed = keptFor?.reserve(nowMs, Math.max(ROUNDING_MS, this.#resetAtMs - nowMs)) ?? 0;
    const kept = (most: number): number => Math.min(needed, Math.floor(most * MAX_KEPT_SHARE));
    // The others go on while a fresh report is slow to come. Bulk work would then take the customers' part too.
    const blindUntilMs = this.#reportedAtMs + MAX_HOLD_MS;
    if (keptFor && this.#remaining === Infinity && nowMs < blindUntilMs) {
      return this.#highest + 1 - inFlight - kept(this.#highest + 1) >= 1 ? nowMs : blindUntilMs;
    }
    const left = this.#remaining - inFlight * Math.max(1, this.#meanFall);
    return left - kept(Math.max(this.#highest, this.#remaining)) >= 1 ? nowMs : this.#staleAtMs;
  }

  /** The last report leaves no room for a request now. */
  forbids(nowMs: number): boolean {
    return this.#remaining < 1 && nowMs < this.#holdsUntilMs;
  }

  /** The reports are not about what will be refused: the limit is a soft one, or each is some other end user's. */
  distrust(nowMs: number): void {
    this.#distrustedUntilMs = nowMs + DISTRUST_MS;
  }

  take(nowMs: number): void {
    if (nowMs < this.#staleAtMs) return;
    // One request finds out what the reset brought. If its reply is slow, the rest go on without it.
    if (this.#asking) this.#remaining = Infinity;
    this.#staleAtMs = this.#asking ? Infinity : nowMs + FRESH_REPORT_MS;
    this.#asking = !this.#asking;
  }

  /** The last report was about some other quota. The next request brings a new one. */
  expire(): void {
    if (this.#remaining === Infinity) return;
    this.#staleAtMs = this.#resetAtMs = this.#holdsUntilMs = this.#reportedAtMs = -Infinity;
    this.#asking = false;
  }

  note({ remaining, resetMs, freed = 0 }: Report, sentAtMs: number, nowMs: number): void {
    const current = !this.#asking && this.#remaining !== Infinity && nowMs < this.#staleAtMs;
    // Requests that were on their way together may be answered in any order. The lowest count is the latest.
    const overtaken = current && sentAtMs <= this.#reportedAtMs && remaining > this.#remaining;
    // Slow requests that are still on their way have mostly been counted already, so no more is set aside for them.
    if (nowMs - sentAtMs > FRESH_REPORT_MS) this.#meanFall = 1;
    else if (current && remaining > 0) this.#noteFall(Math.max(0, this.#remaining - remaining));
    if (overtaken) return;
    // A slow reply's count was already old when it came. That the quota is spent is taken at its word.
    const fromMs = remaining < 1 ? nowMs : Math.min(nowMs, sentAtMs + FRESH_REPORT_MS);
    if (fromMs + resetMs < nowMs) return;
    if (current && this.#cannotHaveRisenTo(remaining, nowMs)) this.distrust(nowMs);
    if (nowMs >= this.#firstResetAtMs - ROUNDING_MS) this.#firstResetAtMs = nowMs + resetMs;

    this.#highest = Math.max(this.#highest, remaining - freed);
    this.#remaining = remaining;
    this.vague = resetMs <= ROUNDING_MS;
    this.#asking = false;
    this.#reportedAtMs = nowMs;
    this.#resetAtMs = nowMs + resetMs;
    // A reset that recedes as the quota is used is the time until a bucket is full. Its next token comes far sooner.
    const recedes = this.#resetAtMs > this.#firstResetAtMs + 1.5 * ROUNDING_MS;
    const lastsMs = recedes ? resetMs / Math.max(1, this.#highest - remaining) : resetMs;
    this.#holdsUntilMs = fromMs + lastsMs;
    this.#staleAtMs = fromMs + Math.min(MAX_HOLD_MS, lastsMs);
  }

  #noteFall(fall: number): void {
    this.#meanFall += (Math.min(MAX_FALL, fall) - this.#meanFall) * FALL_WEIGHT;
  }

  /** Counts that jump about belong to several quotas, such as one for each end user, and none of them holds for all. */
  #cannotHaveRisenTo(remaining: number, nowMs: number): boolean {
    const leftMs = this.#resetAtMs - ROUNDING_MS - this.#reportedAtMs;
    const elapsedMs = nowMs - this.#reportedAtMs;
    if (elapsedMs >= leftMs) return false;
    const refill = (elapsedMs / leftMs) * (Math.max(this.#highest, remaining) - this.#remaining);
    return remaining > this.#remaining + 2 * refill + 2;
  }
}
