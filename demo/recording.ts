import { type OtlpMetrics, type OtlpTraces, type Point, pointsOf, type Span, spansOf } from './otlp.js';

const MAX_SPANS = 100_000;
const MAX_POINTS = 100_000;

/** The newest spans and metric readings of one chain. */
export class Recording {
  readonly #spans: Span[] = [];
  readonly #points: Point[] = [];

  addTraces(otlp: OtlpTraces): void {
    this.#spans.push(...spansOf(otlp));
    this.#spans.splice(0, this.#spans.length - MAX_SPANS);
  }

  addMetrics(otlp: OtlpMetrics): void {
    this.#points.push(...pointsOf(otlp));
    this.#points.splice(0, this.#points.length - MAX_POINTS);
  }

  /** Those that began at `fromMs` or later. */
  spans(fromMs = 0): Span[] {
    return this.#spans.filter((span) => span.startMs >= fromMs);
  }

  /** Oldest first. */
  points(service: string, metric: string, fromMs: number): Point[] {
    return this.#points.filter((point) => point.atMs >= fromMs && point.metric === metric && point.service === service);
  }
}
