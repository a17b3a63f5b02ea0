// OTLP's and Jaeger's JSON, brought to one shape.
import { type Attributes, type Json, listOf, objectOf, readAttributes, scalarOf, valueIn } from './attributes.js';

export interface RawSpan {
  readonly traceId: string;
  readonly id: string;
  readonly parentId: string | undefined;
  readonly name: string;
  readonly kind: string;
  readonly startMs: number;
  readonly endMs: number;
  readonly failed: boolean;
  /** The status message and any exception, in which a timeout usually names itself. */
  readonly errorText: string;
  readonly attributes: Attributes;
  /** Jaeger's key into the trace's `processes`. */
  readonly processId?: string;
  /** Set when a Jaeger span carries its own process. */
  readonly service?: string | undefined;
}

const OTLP_KINDS = ['unspecified', 'internal', 'server', 'client', 'producer', 'consumer'];
const UNKNOWN_SERVICE = 'unknown_service';

const textOf = (value: unknown): string => String(scalarOf(value) ?? '');
const numberOf = (value: unknown): number => Number(scalarOf(value));

/** Lower-case hex at full length. Jaeger drops leading zeros, and protobuf's own JSON mapping writes base64. */
function idOf(value: unknown, length: number): string | undefined {
  if (typeof value !== 'string' || /^0*$/.test(value)) return undefined;
  const hex = value.endsWith('=') ? Buffer.from(value, 'base64').toString('hex') : value.toLowerCase();
  return hex.padStart(length, '0');
}

const exceptionsIn = (events: unknown, list: string): string =>
  listOf(events)
    .flatMap((event) => ['exception.type', 'exception.message'].map((key) => valueIn(event?.[list], key) ?? ''))
    .join(' ');

function fromOtlp(json: Json, traceId: string, id: string): RawSpan {
  const status = objectOf(json.status);
  const failed = status?.code === 2 || status?.code === 'STATUS_CODE_ERROR';
  const attributes = readAttributes(json.attributes);
  attributes.traceState = scalarOf(json.traceState);
  return {
    traceId,
    id,
    parentId: idOf(json.parentSpanId, 16),
    name: textOf(json.name),
    kind: OTLP_KINDS[numberOf(json.kind)] ?? textOf(json.kind).replace('SPAN_KIND_', '').toLowerCase(),
    startMs: numberOf(json.startTimeUnixNano) / 1e6,
    endMs: numberOf(json.endTimeUnixNano) / 1e6,
    failed,
    errorText: failed ? `${textOf(status?.message)} ${exceptionsIn(json.events, 'attributes')}` : '',
    attributes,
  };
}

function fromJaeger(json: Json, traceId: string, id: string): RawSpan {
  const attributes = readAttributes(json.tags);
  const failed = String(attributes.error) === 'true' || attributes.statusCode === 'ERROR';
  // Links are references too: FOLLOWS_FROM ones, which may point into another trace.
  const references = listOf(json.references).filter((to) => (idOf(to?.traceID, 32) ?? traceId) === traceId);
  const parent = references.find((to) => to?.refType === 'CHILD_OF') ?? references[0];
  const startMs = numberOf(json.startTime) / 1000;
  return {
    traceId,
    id,
    parentId: idOf(parent?.spanID ?? json.parentSpanID, 16),
    name: textOf(json.operationName),
    kind: textOf(attributes.kind).toLowerCase(),
    startMs,
    endMs: startMs + numberOf(json.duration) / 1000,
    failed,
    errorText: failed ? `${attributes.message ?? ''} ${exceptionsIn(json.logs, 'fields')}` : '',
    attributes,
    processId: textOf(json.processID),
    service: textOf(objectOf(json.process)?.serviceName) || undefined,
  };
}

/** Undefined for a span with no ids or no start time. */
export function readSpan(json: Json): RawSpan | undefined {
  const traceId = idOf(json.traceId ?? json.traceID, 32);
  const id = idOf(json.spanId ?? json.spanID, 16);
  if (!traceId || !id) return undefined;
  const span = json.spanID === undefined ? fromOtlp(json, traceId, id) : fromJaeger(json, traceId, id);
  return Number.isFinite(span.startMs) ? span : undefined;
}

/** The service of a span, from the Jaeger trace or the OTLP resource that held it. */
export function serviceIn(holder: Json, processId: string | undefined): string {
  const name =
    processId === undefined
      ? valueIn(objectOf(holder.resource)?.attributes, 'service.name')
      : objectOf(objectOf(holder.processes)?.[processId])?.serviceName;
  return textOf(name) || UNKNOWN_SERVICE;
}

/** Jaeger reports a failure in the body, even after it has sent some traces. */
export const jaegerErrorIn = (json: Json): string | undefined =>
  textOf(listOf(json.errors)[0]?.msg ?? objectOf(json.error)?.message).slice(0, 200) || undefined;

/** Says what a document with no spans is, where that is plain. */
export function describeForeign(json: Json): string | undefined {
  if (json.resourceMetrics) return 'It holds OTLP metrics.';
  if (json.resourceLogs) return 'It holds OTLP logs.';
  if (json.resource_spans) return 'Its keys are in snake_case, but OTLP JSON has them in lowerCamelCase.';
  if (json.localEndpoint) return "It is in Zipkin's format.";
  const problem = jaegerErrorIn(json);
  if (problem) return `It is an error from Jaeger: ${problem}`;
  if ('data' in json && 'total' in json) return 'It is a Jaeger search that found nothing.';
  return undefined;
}
