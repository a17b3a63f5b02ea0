import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { createClient } from 'stormbrake';
import { failure, hang, quick, reply, script } from '../support/script.js';
import { until } from '../support/server.js';
import { useTelemetry } from '../support/telemetry.js';

const telemetry = useTelemetry();
const attributes = (name) => telemetry.named(name).map((span) => span.attributes);
const ms = ([seconds, nanoseconds]) => seconds * 1e3 + nanoseconds / 1e6;

afterEach(() => expect(telemetry.open.size).toBe(0));

test('a call has one CLIENT span for each attempt, and a span for each wait', async () => {
  const { url, requests } = await script(500, reply(503, { 'retry-after': '0.05' }), 200);
  await trace.getTracer('test').startActiveSpan('parent', (span) => createClient(quick)(url).then(() => span.end()));

  expect(telemetry.spans.map(({ name }) => name)).toEqual([
    'GET',
    'wait backoff',
    'GET',
    'wait server',
    'GET',
    'call GET',
    'parent',
  ]);
  const [call] = telemetry.named('call GET');
  expect(call.parentSpanContext.spanId).toBe(telemetry.named('parent')[0].spanContext().spanId);
  expect(call).toMatchObject({ kind: SpanKind.INTERNAL, status: { code: SpanStatusCode.UNSET } });
  expect(call.attributes).toEqual({
    'stormbrake.destination': url,
    'stormbrake.priority': 'interactive',
    'stormbrake.attempts': 3,
    'stormbrake.retried': true,
    'stormbrake.wait_ms': expect.any(Number),
  });
  expect(telemetry.spans.slice(0, 5).map((span) => span.parentSpanContext.spanId)).toEqual(
    Array(5).fill(call.spanContext().spanId),
  );

  const [first, second, third] = attributes('GET');
  expect(first).toMatchObject({
    'stormbrake.class': 'transient',
    'stormbrake.delay_source': 'backoff',
    'stormbrake.retry_after.source': 'none',
    'stormbrake.budget.spent': 0,
  });
  expect(first).not.toHaveProperty(['http.request.resend_count']);
  expect(second).toEqual({
    'http.request.method': 'GET',
    'http.request.resend_count': 1,
    'http.response.status_code': 503,
    'network.protocol.version': '1.1',
    'server.address': '127.0.0.1',
    'server.port': Number(new URL(url).port),
    'url.full': `${url}/`,
    'error.type': '503',
    'stormbrake.attempt': 2,
    'stormbrake.class': 'overloaded',
    'stormbrake.decision': 'retry',
    'stormbrake.delay_ms': expect.any(Number),
    'stormbrake.delay_source': 'server',
    'stormbrake.retry_after.source': 'seconds',
    'stormbrake.retry_after.ms': 50,
    'stormbrake.budget.spent': 1,
    'stormbrake.budget.remaining': 9,
    'stormbrake.deadline.spent_ms': expect.any(Number),
  });
  expect(third).toMatchObject({
    'stormbrake.class': 'success',
    'stormbrake.decision': 'done',
    'stormbrake.budget.spent': 2,
  });
  expect(ms(telemetry.named('wait server')[0].duration)).toBeGreaterThanOrEqual(50);

  const ids = telemetry.named('GET').map((span) => `00-${span.spanContext().traceId}-${span.spanContext().spanId}-01`);
  expect(requests.map(({ headers }) => headers.traceparent)).toEqual(ids);
  expect(new Set(ids).size).toBe(3);
  expect(telemetry.named('GET').map(({ kind, status }) => [kind, status.code])).toEqual(
    [SpanStatusCode.ERROR, SpanStatusCode.ERROR, SpanStatusCode.UNSET].map((code) => [SpanKind.CLIENT, code]),
  );
});

test.each([
  ['http-date', { 'retry-after': 'Fri, 01 Jan 2100 00:00:00 GMT' }, ''],
  ['milliseconds', { 'retry-after-ms': '90000' }, ''],
  ['ratelimit-reset', { ratelimit: '"a";r=0;t=90' }, ''],
  ['body', {}, '{"retry_after":90}'],
])('a hint from %s is named, with the stop that it caused', async (source, headers, body) => {
  await failure(createClient()((await script(reply(429, headers, body))).url));
  const stopped = { 'stormbrake.stop_reason': 'deadline', 'error.type': '429' };
  expect(attributes('GET')).toMatchObject([
    { ...stopped, 'stormbrake.retry_after.source': source, 'stormbrake.decision': 'stop' },
  ]);
  expect(attributes('call GET')).toMatchObject([stopped]);
});

test('a timeout fails its own span only, and a 404 is an error', async () => {
  await createClient({ ...quick, attemptTimeoutMs: 300 })((await script(hang, 200)).url);
  await failure(createClient()((await script(404)).url));
  expect(attributes('GET').map((each) => each['error.type'])).toEqual(['ETIMEDOUT', undefined, '404']);
});

test.each([
  ['an attempt', hang, ['GET', 'call GET']],
  ['a wait', reply(503, { 'retry-after': '10' }), ['GET', 'wait server', 'call GET']],
])('an abort during %s ends every span, and is no error', async (_name, step, names) => {
  const { url, requests } = await script(step);
  const controller = new AbortController();
  const call = failure(createClient()(url, { signal: controller.signal }));
  await until(() => requests.length === 1 && telemetry.spans.length === names.length - 2);
  controller.abort();
  await call;
  expect(telemetry.spans.map(({ name }) => name)).toEqual(names);
  expect(telemetry.spans.at(-1)).toMatchObject({
    status: { code: SpanStatusCode.UNSET },
    attributes: { 'stormbrake.stop_reason': 'aborted' },
  });
});

test('a redirect is a resend but not an attempt, and takes no baggage to another origin', async () => {
  const abroad = await script(200);
  const home = await script(reply(302, { location: abroad.url }));
  const baggage = propagation.setBaggage(context.active(), propagation.createBaggage({ user: { value: '7' } }));
  await context.with(baggage, () => createClient()(home.url));
  expect(attributes('GET')).toMatchObject([
    { 'stormbrake.attempt': 1 },
    { 'stormbrake.attempt': 1, 'http.request.resend_count': 1 },
  ]);
  expect([home, abroad].map(({ requests }) => requests[0].headers.baggage)).toEqual(['user=7', undefined]);
  expect(await telemetry.sum('stormbrake.client.attempts')).toBe(1);
});

test('a cache hit is a call with no attempt', async () => {
  const { url } = await script(reply(200, { 'cache-control': 'max-age=60' }, 'body'));
  const cache = new Map();
  const client = createClient().extend({ cache });
  await client(url);
  await until(() => cache.size > 0);
  await client(url);
  expect(attributes('call GET').map((each) => each['stormbrake.attempts'])).toEqual([1, 0]);
  expect(await telemetry.sum('stormbrake.client.attempts')).toBe(1);
});

test('the metrics count calls, attempts, denials and waits', async () => {
  const { url: destination } = await script(
    reply(200, { 'x-ratelimit-remaining': '41', 'x-ratelimit-remaining-tokens': '7' }),
    500,
  );
  const client = createClient({ ...quick, budget: { initial: 2 } });
  await client(destination);
  // Born at zero, before any denial.
  expect(await telemetry.points('stormbrake.client.retries_denied', { destination, reason: 'budget' })).toMatchObject([
    { value: 0 },
  ]);
  await failure(client(destination));

  const sum = (name, labels = {}) => telemetry.sum(`stormbrake.client.${name}`, { destination, ...labels });
  expect([await sum('calls', { outcome: 'success' }), await sum('calls', { outcome: 'budget' })]).toEqual([1, 1]);
  expect([await sum('attempts', { retry: false }), await sum('attempts', { retry: true, class: 'transient' })]).toEqual(
    [2, 2],
  );
  expect(await sum('retries_denied', { reason: 'budget' })).toBe(1);
  expect(await sum('wait.seconds', { source: 'backoff' })).toBe(2);
  expect(await sum('budget.tokens')).toBeLessThan(1);
  expect(await sum('quota.remaining')).toBe(41);
  expect(await telemetry.sum('http.client.request.duration', { 'error.type': '500' })).toBe(3);
});

test('shadow mode records what it would have denied', async () => {
  const { url } = await script(500, 200);
  await createClient({ ...quick, mode: 'shadow', budget: { initial: 0 } })(url);
  expect(attributes('GET')[1]['stormbrake.would_stop']).toBe('budget');
  expect(await telemetry.sum('stormbrake.client.retries_would_deny', { reason: 'budget' })).toBe(1);
  expect(await telemetry.sum('stormbrake.client.retries_denied')).toBe(0);
});

test('destinations past the cap fold into "other"', async () => {
  const client = createClient({ maxAttempts: 1 });
  const dnsLookup = (_name, _options, done) =>
    process.nextTick(done, Object.assign(new Error('no such host'), { code: 'ENOTFOUND' }));
  for (let host = 0; host < 130; host++) await failure(client(`http://host-${host}.invalid`, { dnsLookup }));
  const labels = async (name, key) => new Set((await telemetry.points(name)).map((point) => point.attributes[key]));
  expect((await labels('stormbrake.client.calls', 'destination')).size).toBe(101);
  expect((await labels('http.client.request.duration', 'server.address')).size).toBe(101);
  expect(await telemetry.sum('stormbrake.client.calls', { destination: 'other' })).toBe(30);
});
