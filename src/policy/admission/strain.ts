const EXCESS = 1.3;
const DEVIATIONS = 3;
const CLIMB = 1.4;
/** A queue adds to latency little by little. A leap this large is the handler's own doing, and no part of a climb. */
const JUMP = 2;
const MIN_SLOW_ANSWERS = 3;

const clearlyAbove = (count: number, expected: number): boolean =>
  count > EXCESS * expected + DEVIATIONS * Math.sqrt(expected + 1);

/**
 * A spell in which requests pile up. That alone is no overload: they also pile up, for a moment, when traffic steps up
 * and when the handler gets slower. Only a saturated handler shows both more traffic and latency that keeps climbing.
 */
export class Strain {
  #arrivals = 0;
  #passed = 0;
  #slowAnswers = 0;
  #firstSlowMs = 0;
  #lastMs = 0;
  #climbed = false;

  /** `earlierRate` is the requests a millisecond that were being served before. */
  constructor(
    private readonly earlierRate: number,
    private readonly sinceMs: number,
  ) {}

  arrive(): void {
    this.#arrivals++;
  }

  /** The front has passed some requests, with an answer that took `ms`. */
  advance(passed: number, ms: number, prompt: boolean): void {
    this.#passed += passed;
    if (prompt || ms > JUMP * this.#lastMs) this.#slowAnswers = 0;
    if (!prompt && this.#slowAnswers++ === 0) this.#firstSlowMs = ms;
    this.#lastMs = ms;
    this.#climbed = this.#slowAnswers >= MIN_SLOW_ANSWERS && ms >= CLIMB * this.#firstSlowMs;
  }

  /** More is arriving than used to be served, and than is being served. */
  surging(nowMs: number): boolean {
    return clearlyAbove(this.#arrivals, Math.max(this.#passed, this.earlierRate * (nowMs - this.sinceMs)));
  }

  saturated(nowMs: number): boolean {
    return this.#climbed && this.surging(nowMs);
  }
}
