import { type OtlpMetrics, type OtlpTraces, type Point, pointsOf, type Span, spansOf } from './otlp.js';

const MAX_SPANS = 100_000;
const MAX_POINTS = 100_000;

/** The newest spans and metric readings of one chain. */
export class Recording {
  readonly #batches: { otlp: OtlpTraces; spans: Span[] }[] = [];
  #spanCount = 0;
  readonly #points: Point[] = [];

  addTraces(otlp: OtlpTraces): void {
    const spans = spansOf(otlp);
    this.#batches.push({ otlp, spans });
    this.#spanCount += spans.length;
    while (this.#spanCount > MAX_SPANS) this.#spanCount -= this.#batches.shift()?.spans.length ?? 0;
  }

  addMetrics(otlp: OtlpMetrics): void {
    this.#points.push(...pointsOf(otlp));
    this.#points.splice(0, this.#points.length - MAX_POINTS);
  }

  spans(): Span[] {
    return this.#batches.flatMap(({ spans }) => spans);
  }

  /** The same spans as the SDK encoded them. */
  otlpTraces(): OtlpTraces {
    return { resourceSpans: this.#batches.flatMap(({ otlp }) => otlp.resourceSpans) };
  }

  /** Oldest first. */
  points(metric: string): Point[] {
    return this.#points.filter((point) => point.metric === metric);
  }
}
