import type { Answer } from './answer.js';

/** Requests that left with no reply in between, and so may be counted in any order. */
export interface Burst {
  /** Ours in flight once all of them had left. */
  inFlight: number;
}

/** Replies to requests that were on their way together. */
interface Wave {
  readonly firstAtMs: number;
  lastAtMs: number;
  /** The lowest count that it reported. */
  least: number;
}

/** A request follows a reply promptly if it leaves within this share of the time that a reply takes. */
const PROMPT_SHARE = 0.25;
const MAX_WAVES_NEEDED = 64;

/**
 * Tells a concurrency limit from a rate, since RateLimit fields report both alike: "0 left, reset in 1 s". Under a
 * concurrency limit, all that is missing from the count is our requests in flight, and it comes back with their replies.
 * A rate that is hardly used looks the same, so no more is counted on than has been seen to come back.
 */
export class Turnover {
  #limit = 0;
  #burst: Burst | undefined;
  #wave: Wave | undefined;
  /** What the wave before this one took, if this one found it back at once. The rest of this one may yet say otherwise. */
  #likely = 0;
  #proven = 0;
  /** The waves that found their places back. More are needed each time that counting on it draws a refusal. */
  #waves = 0;
  #wavesNeeded = 1;

  sent(inFlight: number): Burst {
    this.#burst ??= { inFlight };
    this.#burst.inFlight = inFlight;
    return this.#burst;
  }

  /** The answer, with the places that are free again by now added to its count. */
  adjust(answer: Answer, burst: Burst | undefined, nowMs: number): Answer {
    this.#burst = undefined;
    const together = burst?.inFlight ?? 1;
    const { kind, report, sentAtMs } = answer;
    // A refusal with more than the limit in flight is no surprise.
    if (kind === 'refused' && together <= this.#limit) {
      if (this.#proven > 0) this.#wavesNeeded = Math.min(MAX_WAVES_NEEDED, 2 * this.#wavesNeeded);
      this.#forget();
    }
    if (kind !== 'served' || !report) return answer;
    const { remaining, resetMs } = report;
    this.#limit = Math.max(this.#limit, remaining + 1);
    const taken = this.#limit - remaining;
    if (taken > together) this.#forget();
    else this.#note(remaining, sentAtMs, nowMs);
    const freed = Math.min(taken, this.#proven);
    return freed > 0 ? { ...answer, report: { remaining: remaining + freed, resetMs, freed } } : answer;
  }

  #note(remaining: number, sentAtMs: number, nowMs: number): void {
    const wave = this.#wave;
    if (wave && sentAtMs < wave.firstAtMs) {
      wave.lastAtMs = nowMs;
      wave.least = Math.min(wave.least, remaining);
      return;
    }
    this.#confirm();
    const prompt = wave && sentAtMs - wave.lastAtMs <= (nowMs - sentAtMs) * PROMPT_SHARE;
    this.#likely = prompt && remaining >= wave.least ? this.#limit - wave.least : 0;
    this.#wave = { firstAtMs: nowMs, lastAtMs: nowMs, least: remaining };
  }

  #confirm(): void {
    if (this.#likely > 0 && ++this.#waves >= this.#wavesNeeded) this.#proven = Math.max(this.#proven, this.#likely);
    this.#likely = 0;
  }

  #forget(): void {
    this.#wave = undefined;
    this.#likely = this.#proven = this.#waves = 0;
  }
}
