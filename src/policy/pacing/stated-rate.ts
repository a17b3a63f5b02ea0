export interface Rate {
  readonly limit: number;
  readonly windowMs: number;
}

/** Some requests take longer than others to reach the server. */
const MARGIN_SHARE = 0.05;
const MIN_MARGIN_MS = 50;
const MAX_MARGIN_MS = 1000;
/** Tokens spent close together return together, which bounds the memory whatever the limit. */
const SLICES = 200;

/** The window, with a margin. */
export function periodOf({ windowMs }: Rate): number {
  return windowMs + Math.min(MAX_MARGIN_MS, Math.max(Math.min(MIN_MARGIN_MS, windowMs / 10), windowMs * MARGIN_SHARE));
}

/**
 * A bucket of `limit` tokens, each of which returns a little over a window after it was spent. One that refilled evenly
 * would let nearly twice the limit into the first window, which a provider that counts by windows refuses.
 */
export class StatedRate {
  readonly limit: number;
  readonly periodMs: number;
  readonly #spent: { returnsAtMs: number; tokens: number }[] = [];
  #out = 0;

  constructor(rate: Rate) {
    this.limit = rate.limit;
    this.periodMs = periodOf(rate);
  }

  /** When the last token that is out returns. */
  get fullAtMs(): number {
    return this.#spent.at(-1)?.returnsAtMs ?? -Infinity;
  }

  /** When there is a token for a request that has `ahead` others before it and may use only `share` of them. */
  readyAtMs(nowMs: number, ahead = 0, share = this.limit): number {
    const spent = this.#spent;
    for (let first = spent[0]; first && first.returnsAtMs <= nowMs; first = spent[0]) {
      this.#out -= first.tokens;
      spent.shift();
    }
    const laterMs = Math.floor(ahead / share) * this.periodMs;
    let lacking = this.#out + (ahead % share) + 1 - share;
    if (lacking <= 0) return nowMs + laterMs;
    for (const { returnsAtMs, tokens } of spent) {
      lacking -= tokens;
      if (lacking <= 0) return returnsAtMs + laterMs;
    }
    return nowMs + this.periodMs + laterMs;
  }

  take(): void {
    this.#out++;
  }

  /** Must follow each `take`. A token's window starts only now: connecting, or a busy loop, may have delayed its request. */
  arrived(nowMs: number): void {
    const last = this.#spent.at(-1);
    const returnsAtMs = nowMs + this.periodMs;
    if (last && last.returnsAtMs >= returnsAtMs) last.tokens++;
    else this.#spent.push({ returnsAtMs: returnsAtMs + this.periodMs / SLICES, tokens: 1 });
  }
}
