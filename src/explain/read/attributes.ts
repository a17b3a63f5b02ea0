import { ATTRIBUTE, CONVENTION } from '../../telemetry/names.js';

/** The attributes that we read, each under every name that the conventions have given it, the newest first. */
const NAMES = {
  method: [CONVENTION.method, 'http.method'],
  status: [CONVENTION.statusCode, 'http.status_code'],
  url: [CONVENTION.urlFull, 'http.url'],
  path: ['http.target', CONVENTION.urlPath],
  query: [CONVENTION.urlQuery],
  host: [CONVENTION.serverAddress, 'net.peer.name', 'peer.hostname'],
  port: [CONVENTION.serverPort, 'net.peer.port', 'peer.port'],
  authority: ['http.host'],
  ip: ['network.peer.address', 'net.peer.ip', 'net.sock.peer.addr'],
  peer: ['service.peer.name', 'peer.service'],
  bodySize: ['http.request.body.size', 'http.request_content_length'],
  resendCount: [CONVENTION.resendCount, 'http.resend_count', 'http.retry_count'],
  retryAfter: ['http.response.header.retry-after', 'http.response.header.retry_after'],
  errorType: [CONVENTION.errorType],
  grpcStatus: ['rpc.response.status_code', 'rpc.grpc.status_code'],
  system: ['db.system.name', 'db.system', 'rpc.service', 'messaging.system'],
  statement: ['db.query.text', 'db.statement'],
  sampler: ['tailsampling.policy', 'sampler.type'],
  samplerParameter: ['sampler.param'],
  // Jaeger keeps these parts of a span among its tags.
  kind: ['span.kind'],
  error: ['error'],
  statusCode: ['otel.status_code'],
  message: ['otel.status_description', 'error.message'],
  traceState: ['w3c.tracestate'],
  attempt: [ATTRIBUTE.attempt],
  attempts: [ATTRIBUTE.attempts],
  class: [ATTRIBUTE.class],
  stopReason: [ATTRIBUTE.stopReason],
  delayMs: [ATTRIBUTE.delayMs],
  delaySource: [ATTRIBUTE.delaySource],
  caller: [ATTRIBUTE.caller],
  admission: [ATTRIBUTE.admission],
  refusalReason: [ATTRIBUTE.refusalReason],
} as const;

type Field = keyof typeof NAMES;
export type Scalar = string | number | boolean;
export type Attributes = Record<Field, Scalar | undefined>;

const FIELDS = new Map<unknown, { field: Field; preferred: boolean }>(
  Object.entries(NAMES).flatMap(([field, names]) =>
    names.map((name, index) => [name, { field: field as Field, preferred: index === 0 }] as const),
  ),
);

// One shape for every span keeps the property reads fast.
const NONE = { ...Object.fromEntries(Object.keys(NAMES).map((field) => [field, undefined])) } as Attributes;

export type Json = Record<string, unknown>;

export const objectOf = (value: unknown): Json | undefined =>
  typeof value === 'object' && value !== null ? (value as Json) : undefined;

export const listOf = (value: unknown): readonly (Json | null)[] => (Array.isArray(value) ? value : []);

/** Takes Jaeger's plain value or OTLP's AnyValue. Of an array, such as a captured header, it takes the first. */
export function scalarOf(value: unknown): Scalar | undefined {
  const any = objectOf(value);
  if (!any) return (value ?? undefined) as Scalar | undefined;
  const plain =
    any.stringValue ??
    any.intValue ??
    any.boolValue ??
    any.doubleValue ??
    listOf(objectOf(any.arrayValue)?.values)[0]?.stringValue;
  return typeof plain === 'object' ? undefined : (plain as Scalar | undefined);
}

export const valueIn = (pairs: unknown, key: string): Scalar | undefined =>
  scalarOf(listOf(pairs).find((pair) => pair?.key === key)?.value);

/** Both formats list attributes as `{ key, value }`. */
export function readAttributes(pairs: unknown): Attributes {
  const attributes = { ...NONE };
  for (const pair of listOf(pairs)) {
    const known = FIELDS.get(pair?.key);
    if (known && (known.preferred || attributes[known.field] === undefined)) {
      attributes[known.field] = scalarOf(pair?.value);
    }
  }
  return attributes;
}
