import type { Scalar } from '../otlp.js';
import type { Journey } from './journeys.js';

const TAG_TYPES: Record<string, string> = { string: 'string', boolean: 'bool', number: 'float64' };

const tag = (key: string, value: Scalar) => ({
  key,
  type: Number.isInteger(value) ? 'int64' : TAG_TYPES[typeof value],
  value,
});

const microseconds = (ms: number): number => Math.round(ms * 1000);

/** Traces in the form of Jaeger's own download, which every version of its UI opens; only newer ones open OTLP. */
export function jaegerFile(journeys: readonly Journey[]): object {
  return {
    data: journeys.map(({ traceId: traceID, spans }) => ({
      traceID,
      processes: Object.fromEntries(spans.map(({ service }) => [service, { serviceName: service, tags: [] }])),
      spans: spans.map((span) => ({
        traceID,
        spanID: span.id,
        operationName: span.name,
        references: span.parentId ? [{ refType: 'CHILD_OF', traceID, spanID: span.parentId }] : [],
        startTime: microseconds(span.startMs),
        duration: microseconds(span.endMs - span.startMs),
        tags: Object.entries({ ...span.attributes, 'span.kind': span.kind, error: span.error || undefined }).flatMap(
          ([key, value]) => (value === undefined ? [] : [tag(key, value)]),
        ),
        logs: [],
        processID: span.service,
      })),
    })),
  };
}
