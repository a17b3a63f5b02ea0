const MEMORY_MS = 10_000;
/** Quiet for this long, customers are taken to be gone, and bulk work may use everything. */
const ABSENCE_MS = 60_000;
const MIN_SAMPLE_MS = 1000;

/** How much of a quota the calls that are not bulk have been using, and so how much bulk work must leave them. */
export class Demand {
  #count = 0;
  #firstAtMs = 0;
  #lastAtMs = -Infinity;

  note(nowMs: number): void {
    if (!this.present(nowMs)) this.#firstAtMs = nowMs;
    this.#count = this.#decayed(nowMs) + 1;
    this.#lastAtMs = nowMs;
  }

  present(nowMs: number): boolean {
    return nowMs - this.#lastAtMs < ABSENCE_MS;
  }

  /** The requests to keep back for the next `spanMs`: the mean, and three deviations of random arrivals. */
  reserve(nowMs: number, spanMs: number): number {
    if (!this.present(nowMs)) return 0;
    const sampleMs = MEMORY_MS * -Math.expm1(-Math.max(MIN_SAMPLE_MS, nowMs - this.#firstAtMs) / MEMORY_MS);
    const mean = (this.#decayed(nowMs) / sampleMs) * spanMs;
    return Math.ceil(mean + 3 * Math.sqrt(mean)) + 1;
  }

  #decayed(nowMs: number): number {
    return this.#count * Math.exp((this.#lastAtMs - nowMs) / MEMORY_MS);
  }
}
