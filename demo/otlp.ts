// The parts of OTLP's JSON encoding that the demo reads.

export type Scalar = string | number | boolean;
export type Attributes = Readonly<Record<string, Scalar | undefined>>;

interface KeyValue {
  readonly key: string;
  readonly value: { stringValue?: string; intValue?: number | string; doubleValue?: number; boolValue?: boolean };
}

interface Resource {
  readonly attributes: readonly KeyValue[];
}

interface OtlpSpan {
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId?: string;
  readonly name: string;
  readonly kind: number;
  readonly startTimeUnixNano: string;
  readonly endTimeUnixNano: string;
  readonly attributes: readonly KeyValue[];
  readonly status: { readonly code?: number };
}

interface Points {
  readonly dataPoints: readonly {
    attributes: readonly KeyValue[];
    timeUnixNano: string;
    asDouble?: number;
    asInt?: number;
  }[];
}

export interface OtlpTraces {
  readonly resourceSpans: readonly { resource: Resource; scopeSpans: readonly { spans: readonly OtlpSpan[] }[] }[];
}

export interface OtlpMetrics {
  readonly resourceMetrics: readonly {
    resource: Resource;
    scopeMetrics: readonly { metrics: readonly { name: string; sum?: Points; gauge?: Points }[] }[];
  }[];
}

const STATUS_ERROR = 2;
const SPAN_KINDS = ['unspecified', 'internal', 'server', 'client', 'producer', 'consumer'] as const;

export interface Span {
  readonly service: string;
  readonly traceId: string;
  readonly id: string;
  readonly parentId: string | undefined;
  readonly name: string;
  readonly kind: (typeof SPAN_KINDS)[number];
  readonly startMs: number;
  readonly endMs: number;
  /** The span's status is ERROR. */
  readonly error: boolean;
  readonly attributes: Attributes;
}

/** One reading of a gauge, or of a counter's running total. */
export interface Point {
  readonly service: string;
  readonly metric: string;
  readonly atMs: number;
  readonly labels: Attributes;
  readonly value: number;
}

export function spansOf({ resourceSpans }: OtlpTraces): Span[] {
  return resourceSpans.flatMap(({ resource, scopeSpans }) => {
    const service = serviceOf(resource);
    return scopeSpans
      .flatMap(({ spans }) => spans)
      .map((span) => ({
        service,
        traceId: span.traceId,
        id: span.spanId,
        parentId: span.parentSpanId,
        name: span.name,
        kind: SPAN_KINDS[span.kind] ?? 'unspecified',
        startMs: toMs(span.startTimeUnixNano),
        endMs: toMs(span.endTimeUnixNano),
        error: span.status.code === STATUS_ERROR,
        attributes: toAttributes(span.attributes),
      }));
  });
}

export function pointsOf({ resourceMetrics }: OtlpMetrics): Point[] {
  return resourceMetrics.flatMap(({ resource, scopeMetrics }) => {
    const service = serviceOf(resource);
    return scopeMetrics
      .flatMap(({ metrics }) => metrics)
      .flatMap(({ name, sum, gauge }) =>
        ((sum ?? gauge)?.dataPoints ?? []).map((point) => ({
          service,
          metric: name,
          atMs: toMs(point.timeUnixNano),
          labels: toAttributes(point.attributes),
          value: Number(point.asDouble ?? point.asInt),
        })),
      );
  });
}

const toMs = (unixNano: string): number => Number(unixNano) / 1e6;

const serviceOf = (resource: Resource): string => String(toAttributes(resource.attributes)['service.name']);

function toAttributes(pairs: readonly KeyValue[]): Attributes {
  return Object.fromEntries(
    pairs.map(({ key, value }) => [
      key,
      value.intValue === undefined
        ? (value.stringValue ?? value.doubleValue ?? value.boolValue)
        : Number(value.intValue),
    ]),
  );
}
