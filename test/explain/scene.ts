// Writes small traces by hand, in either format and under several sets of conventions.

const EPOCH_MS = Date.UTC(2026, 0, 1);
const KINDS = ['', 'internal', 'server', 'client', 'producer', 'consumer'];

export interface Request {
  to: string;
  /** From the start of the handler that sends it. */
  at?: number;
  ms?: number;
  /** An HTTP status, or the name of the error for a request that got no answer. */
  status?: number | string;
  path?: string;
  method?: string;
  /** False leaves out the server's span. */
  served?: boolean;
  serverMs?: number;
  attributes?: object;
  sends?: Request[];
}

const DIALECTS = {
  stable: ({ method, host, path, status }) => ({
    'http.request.method': method,
    'url.full': `http://${host}:8080${path}`,
    'server.address': host,
    'server.port': 8080,
    'http.response.status_code': status,
  }),
  old: ({ method, host, path, status }) => ({
    'http.method': method,
    'http.url': `http://${host}:8080${path}`,
    'http.status_code': status,
  }),
  'old, with no URL': ({ method, host, path, status }) => ({
    'http.method': method,
    'net.peer.name': host,
    'net.peer.port': 8080,
    'http.target': path,
    'http.status_code': status && String(status),
  }),
};
export const DIALECT_NAMES = Object.keys(DIALECTS);

let ids = 0;
const nextId = (length) => (++ids).toString(16).padStart(length, '0');

/** The spans of one request from an untraced user, and of all that it sends. */
export function trace(entry: Request, dialect = 'stable'): any[] {
  const traceId = nextId(32);
  const spans: any[] = [];
  function add(request: Request, from, parentId, baseMs) {
    const { to, at = 0, ms = 10, status = 200, path = '/items', method = 'GET', serverMs = ms - 2 } = request;
    const answered = typeof status === 'number';
    const http = DIALECTS[dialect]({ method, host: `${to}.svc`, path, status: answered ? status : undefined });
    const span = (service, kind, parent, startMs, lengthMs, error, attributes) => {
      const id = nextId(16);
      spans.push({ traceId, id, parent, service, kind, name: method, startMs, ms: lengthMs, error, attributes });
      return id;
    };
    const error = answered ? status >= 400 && 'failed' : status;
    const client = from && span(from, 'client', parentId, baseMs + at, ms, error, { ...http, ...request.attributes });
    if (!(request.served ?? answered)) return;
    const server = span(to, 'server', client, baseMs + at + 1, serverMs, Number(status) >= 500 && 'failed', http);
    for (const sent of request.sends ?? []) add(sent, to, server, baseMs + at + 1);
  }
  add({ ms: 5000, ...entry }, undefined, undefined, EPOCH_MS);
  return spans;
}

/** `count` traces that begin 100 ms apart. */
export const traces = (count, entry: (index: number) => Request, dialect?): any[] =>
  Array.from({ length: count }, (_, index) => trace({ at: index * 100, ...entry(index) }, dialect)).flat();

/** One request sent again for each status, `gapMs` after the last ended. */
export const series = (request: Request, statuses, gapMs = 100): Request[] =>
  statuses.map((status, index) => ({
    ...request,
    status,
    at: (request.at ?? 0) + index * ((request.ms ?? 10) + gapMs),
  }));

const pairs = (attributes, wrap) =>
  Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => ({ key, value: wrap(value) }));
const anyValue = (value) => (typeof value === 'number' ? { intValue: String(value) } : { stringValue: value });
const nanos = (ms) => `${BigInt(Math.round(ms * 1000))}000`;
const distinct = (spans, key) => [...new Set(spans.map((span) => span[key]))] as string[];

export const asOtlp = (spans) => ({
  resourceSpans: distinct(spans, 'service').map((service) => ({
    resource: { attributes: pairs({ 'service.name': service }, anyValue) },
    scopeSpans: [
      {
        spans: spans
          .filter((span) => span.service === service)
          .map((span) => ({
            traceId: span.traceId,
            spanId: span.id,
            parentSpanId: span.parent,
            traceState: span.traceState,
            name: span.name,
            kind: KINDS.indexOf(span.kind),
            startTimeUnixNano: nanos(span.startMs),
            endTimeUnixNano: nanos(span.startMs + span.ms),
            attributes: pairs(span.attributes, anyValue),
            status: span.error ? { code: 2, message: span.error } : {},
          })),
      },
    ],
  })),
});

export const asJaeger = (spans) => ({
  data: distinct(spans, 'traceId').map((traceID) => ({
    traceID,
    spans: spans
      .filter((span) => span.traceId === traceID)
      .map((span) => ({
        traceID,
        spanID: span.id,
        operationName: span.name,
        references: span.parent ? [{ refType: 'CHILD_OF', traceID, spanID: span.parent }] : [],
        startTime: span.startMs * 1000,
        duration: span.ms * 1000,
        tags: pairs(
          {
            ...span.attributes,
            'span.kind': span.kind,
            ...(span.error && { error: true, 'otel.status_description': span.error }),
          },
          (value) => value,
        ),
        processID: span.service,
      })),
    processes: Object.fromEntries(distinct(spans, 'service').map((serviceName) => [serviceName, { serviceName }])),
  })),
});

/** web -> orders -> inventory, where both hops try three times and the middle third of 30 requests meets an outage. */
export const storm = (dialect?) =>
  traces(
    30,
    (index) => {
      if (index < 10 || index >= 20)
        return { to: 'web', ms: 40, sends: [{ to: 'orders', ms: 20, sends: [INVENTORY] }] };
      const orders = { to: 'orders', ms: 300, sends: series(INVENTORY, [503, 503, 503]) };
      return { to: 'web', status: 502, sends: series(orders, [502, 502, 502], 1000) };
    },
    dialect,
  );
const INVENTORY = { to: 'inventory' };

/** Each edge as "calls/attempts". */
export const counts = ({ edges }) =>
  Object.fromEntries(edges.map(({ from, to, calls, attempts }) => [`${from}>${to}`, `${calls}/${attempts}`]));

/** The batches of a JSON Lines text, with only the traces whose id begins with `prefix`. */
export function onlyTraces(text: string, prefix: string): object[] {
  const keep = (key, value) => (key === 'spans' ? value.filter(({ traceId }) => traceId.startsWith(prefix)) : value);
  return text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line, keep));
}
