import { SlidingShare } from './sliding-share.js';

export interface RetryRatioLimits {
  readonly threshold: number;
  readonly ceiling?: number | undefined;
}

const WINDOW_MS = 10_000;
/** Fewer retries than this in the window are no storm, whatever their share. */
const MIN_RETRIES = 10;
/** Shedding ends below this part of the share at which it began, so that it does not flap. */
const HYSTERESIS = 0.8;

const MAX_TOKENS = 10;
/** Tokens that each further attempt must leave to the earlier ones, which is what sheds the highest attempt first. */
const RESERVE_PER_ATTEMPT = 3;

/** Probes a second that pass beyond the share: enough for some tens of parked clients, however quiet the rest. */
const PROBES_PER_SECOND = 20;

/** Lets retries be one share of the arrivals: each arrival adds that share of a token, and a retry takes a whole one. */
class RetryShare {
  #tokens = MAX_TOKENS;
  #exceeded = false;

  constructor(private readonly share: number) {}

  arrive(ratio: number, retries: number): void {
    this.#tokens = Math.min(MAX_TOKENS, this.#tokens + this.share);
    this.#exceeded = retries >= MIN_RETRIES && ratio > this.share * (this.#exceeded ? HYSTERESIS : 1);
  }

  covers(attempt: number): boolean {
    const needed = 1 + Math.min((attempt - 2) * RESERVE_PER_ATTEMPT, MAX_TOKENS - 2);
    if (this.#exceeded && this.#tokens < needed) return false;
    this.#tokens = Math.max(0, this.#tokens - 1);
    return true;
  }
}

/** Retries as a share of arrivals, and the shedding that reads it: one retry budget for the whole fleet of callers. */
export class RetryRatio {
  readonly #arrivals = new SlidingShare(WINDOW_MS);
  readonly #inDistress: RetryShare;
  readonly #always: RetryShare | undefined;
  #probesPaidUntilMs = -Infinity;

  constructor(readonly limits: RetryRatioLimits) {
    this.#inDistress = new RetryShare(limits.threshold);
    this.#always = limits.ceiling === undefined ? undefined : new RetryShare(limits.ceiling);
  }

  value(nowMs: number): number {
    return this.#arrivals.share(nowMs);
  }

  /** Counts an arrival, before anything is decided about it, and returns the ratio. */
  arrive(attempt: number, nowMs: number): number {
    this.#arrivals.add(attempt > 1, nowMs);
    const ratio = this.value(nowMs);
    const retries = this.#arrivals.marked(nowMs);
    this.#inDistress.arrive(ratio, retries);
    this.#always?.arrive(ratio, retries);
    return ratio;
  }

  /** Decides on the retry that has just arrived. `mayProbe` says that its client parks retries behind a probe. */
  sheds(attempt: number, distressed: boolean, mayProbe: boolean, nowMs: number): boolean {
    if (this.#always && !this.#always.covers(attempt)) return true;
    if (this.#inDistress.covers(attempt) || !distressed) return false;
    return !(mayProbe && this.#takeProbe(nowMs));
  }

  #takeProbe(nowMs: number): boolean {
    const intervalMs = 1000 / PROBES_PER_SECOND;
    const paidUntilMs = Math.max(this.#probesPaidUntilMs, nowMs - MAX_TOKENS * intervalMs) + intervalMs;
    if (paidUntilMs > nowMs) return false;
    this.#probesPaidUntilMs = paidUntilMs;
    return true;
  }
}
