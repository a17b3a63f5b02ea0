import http from 'node:http';
import { context, createContextKey, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { RPCType, setRPCMetadata, suppressTracing } from '@opentelemetry/core';
import express from 'express';
import { guard, rateLimit } from 'stormbrake/express';
import request from 'supertest';
import { listen, until } from '../support/server.js';
import { useTelemetry } from '../support/telemetry.js';

const telemetry = useTelemetry();
const REQUESTS = 'stormbrake.server.requests';
const limiter = (limit, mode?) => rateLimit({ limit, windowMs: 3_600_000, mode });
const ok = (_req, res) => res.send('ok');
const serve = async (...handlers) => request((await listen(express().use(...handlers))).url);
const verdicts = () =>
  telemetry.spans.map(({ attributes }) => [
    attributes['stormbrake.admission'],
    attributes['stormbrake.refusal_reason'],
  ]);

test.each([
  ['a limiter', () => [limiter(1)], 'refused'],
  ['a guard, then a limiter', () => [guard(), limiter(1)], 'refused'],
  ['a limiter, then a guard', () => [limiter(1), guard()], 'refused'],
  ['two of each', () => [guard(), limiter(9), guard(), limiter(1)], 'refused'],
  ['a shadow limiter, then a real one', () => [limiter(1, 'shadow'), limiter(1)], 'refused'],
  ['a shadow limiter, then a guard', () => [limiter(1, 'shadow'), guard()], 'would-refuse'],
])('with %s, each request is counted once and has one span and verdict', async (_name, middleware, admission) => {
  const api = await serve(...middleware(), ok);
  await api.get('/').set('Stormbrake-Caller', 'orders');
  await api.get('/').set({ 'Stormbrake-Caller': 'orders', 'Stormbrake-Attempt': '2' });
  await until(() => telemetry.spans.length === 2);

  const counted = (await telemetry.points(REQUESTS)).filter((point) => point.value > 0);
  expect(counted.map((point) => [point.attributes, point.value])).toEqual([
    [{ caller: 'orders', retry: false, admission: 'admitted', reason: 'none' }, 1],
    [{ caller: 'orders', retry: true, admission, reason: 'quota' }, 1],
  ]);
  expect(verdicts()).toEqual([
    ['admitted', undefined],
    [admission, 'quota'],
  ]);
  expect(telemetry.spans[1].status.code).toBe(SpanStatusCode.UNSET);
  expect(telemetry.open.size).toBe(0);
});

test('series are at zero before any request', async () => {
  const middleware = guard();
  const [shed] = await telemetry.points(REQUESTS, {
    caller: 'unknown',
    retry: true,
    admission: 'refused',
    reason: 'retry-ratio',
  });
  expect(shed.value).toBe(0);
  expect(await telemetry.points('stormbrake.server.do_not_retry')).toMatchObject([{ value: 0 }]);
  expect(await telemetry.points('stormbrake.server.retry.threshold.ratio')).toMatchObject([{ value: 0.2 }]);
  expect(middleware.name).toBe('stormbrakeGuard');
});

test('callers past the cap fold into one label, and a malformed name is not used', async () => {
  const api = await serve(guard(), ok);
  for (let caller = 0; caller < 70; caller++) await api.get('/').set('Stormbrake-Caller', `caller-${caller}`);
  await api.get('/').set('Stormbrake-Caller', '<script>');
  expect(await telemetry.sum(REQUESTS, { caller: 'other' })).toBe(6);
  expect(await telemetry.sum(REQUESTS, { caller: 'unknown' })).toBe(1);
});

test("our own span continues the caller's trace, parents the handler's work and holds no query value", async () => {
  const app = express().use(limiter(9), guard());
  app.get('/orders/:id', (_req, res) => {
    trace.getTracer('test').startSpan('work').end();
    res.sendStatus(500);
  });
  const traceId = 'ab'.repeat(16);
  await request((await listen(app)).url)
    .get('/orders/7?token=SECRET')
    .set('traceparent', `00-${traceId}-${'cd'.repeat(8)}-01`);
  await until(() => telemetry.spans.length === 2);

  const [work, server] = telemetry.spans;
  expect(server).toMatchObject({
    name: 'GET /orders/:id',
    kind: SpanKind.SERVER,
    status: { code: SpanStatusCode.ERROR },
  });
  expect(server.spanContext().traceId).toBe(traceId);
  expect(work.parentSpanContext.spanId).toBe(server.spanContext().spanId);
  expect(server.attributes).toMatchObject({
    'url.path': '/orders/7',
    'url.query': 'token=REDACTED',
    'http.response.status_code': 500,
    'error.type': '500',
    'stormbrake.attempt': 1,
    'stormbrake.priority': 'interactive',
    'stormbrake.retry_ratio': 0,
  });
});

test("writes on the server's span, not on the middleware span that is active", async () => {
  const tracer = trace.getTracer('instrumentation');
  const instrumented = (_req, res, next) => {
    const span = tracer.startSpan('server', { kind: SpanKind.SERVER });
    const layer = tracer.startSpan('middleware');
    res.on('close', () => [span, layer].map((open) => open.end()));
    context.with(trace.setSpan(setRPCMetadata(context.active(), { type: RPCType.HTTP, span }), layer), next);
  };
  await (await serve(instrumented, guard(), ok)).get('/');
  await until(() => telemetry.open.size === 0);
  expect(telemetry.spans.map((span) => span.name)).toEqual(['server', 'middleware']);
  expect(verdicts().map(([admission]) => admission)).toEqual(['admitted', undefined]);
});

test('makes no span for a request whose tracing is suppressed, and keeps its context', async () => {
  const key = createContextKey('tenant');
  const ignored = (_req, _res, next) => context.with(suppressTracing(context.active()).setValue(key, 'kept'), next);
  const api = await serve(ignored, guard(), (_req, res) => res.send(context.active().getValue(key)));
  await api.get('/').expect('kept');
  expect([...telemetry.open, ...telemetry.spans]).toEqual([]);
});

test.each([
  ['during the handler', (hold) => [guard(), hold]],
  ['before our middleware is reached', (hold) => [hold, limiter(9), ok]],
])('the span ends and the request counts when the caller leaves %s', async (_when, chain) => {
  let caller;
  const hold = (_req, res, next) => {
    res.on('close', () => setImmediate(next));
    caller.destroy();
  };
  const { url } = await listen(express().use(...chain(hold)));
  caller = http.get(url).on('error', () => {});
  await until(() => telemetry.spans.length === 1);
  expect(telemetry.open.size).toBe(0);
  expect(await telemetry.sum(REQUESTS)).toBe(1);
});

test.each([
  ['set', (res, value) => res.status(429).set('Stormbrake-Refused', value)],
  ['passed in an object', (res, value) => res.writeHead(429, { 'Stormbrake-Refused': value, Kept: '1' })],
  ['passed in a list', (res, value) => res.writeHead(429, 'No', ['Stormbrake-Refused', value, 'Kept', '1'])],
])("a dependency's refusal that the handler %s is not relayed", async (how, relay) => {
  const api = await serve(guard(), (_req, res) => relay(res, 'quota;call="c-1"').end());
  const { headers } = await api.post('/').set('Stormbrake-Call', 'c-1').expect(429);
  expect(headers).not.toHaveProperty('stormbrake-refused');
  expect(headers.kept).toBe(how === 'set' ? undefined : '1');
});
