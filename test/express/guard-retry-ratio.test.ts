import express from 'express';
import got from 'got';
import { guard } from 'stormbrake/express';
import request from 'supertest';
import { listen, until } from '../support/server.js';
import { useTelemetry } from '../support/telemetry.js';

const telemetry = useTelemetry();
const REQUESTS = 'stormbrake.server.requests';
const RETRY = { 'X-Stainless-Retry-Count': '1' };
const traced = (digit) => ({ traceparent: `00-${digit.repeat(32)}-${'1'.repeat(16)}-01` });

async function serve(options?) {
  const service = { status: 500, ran: 0, api: undefined as any, middleware: guard(options) };
  const app = express().use(service.middleware, (_req, res) => {
    service.ran++;
    res.sendStatus(service.status);
  });
  service.api = request((await listen(app)).url);
  return service;
}

async function send(api, count, headers = {}, path = '/') {
  const responses: any[] = [];
  for (let sent = 0; sent < count; sent++) responses.push(await api.get(path).set(headers));
  return responses;
}
const refused = (responses) => responses.filter((response) => response.status === 429);

test('a failing service sheds the retries beyond their share, on the ratio that it exports', async () => {
  const service = await serve();
  await send(service.api, 10);
  const shed = refused(await send(service.api, 40, { ...RETRY, 'Stormbrake-Call': 'c-1' }));
  expect(shed.length).toBeGreaterThanOrEqual(15);
  expect(service.ran).toBe(50 - shed.length);
  expect(shed[0].headers).toMatchObject({ 'stormbrake-refused': 'retry-ratio;call="c-1"', 'x-should-retry': 'false' });
  expect(await telemetry.sum('stormbrake.server.retry.ratio')).toBe(0.8);
  expect(await telemetry.sum(REQUESTS, { retry: true, admission: 'refused', reason: 'retry-ratio' })).toBe(shed.length);

  await until(() => telemetry.spans.length === 50);
  expect(telemetry.spans.at(-1).attributes).toMatchObject({
    'stormbrake.retry_ratio': 0.8,
    'stormbrake.attempt': 2,
    'stormbrake.retry_source': 'stainless',
  });
  expect(refused(await send(service.api, 10))).toEqual([]);
});

test('one good answer lets every retry through, though the last second was all failures', async () => {
  const service = await serve();
  expect(refused(await send(service.api, 60, RETRY))).not.toEqual([]);
  service.status = 200;
  await send(service.api, 1);
  expect(refused(await send(service.api, 60, RETRY))).toEqual([]);
});

test('a healthy service sheds retries only above a ceiling that was set', async () => {
  const [open, capped] = [await serve(), await serve({ retryRatio: { ceiling: 0.5 } })];
  open.status = capped.status = 200;
  expect(refused(await send(open.api, 60, RETRY))).toEqual([]);
  expect(refused(await send(capped.api, 60, RETRY)).length).toBeGreaterThan(15);
});

test('a standing queue sheds retries too, though no handler fails', async () => {
  const held: any[] = [];
  const app = express().use(guard({ maxConcurrent: 1, maxQueue: 0 }), (_req, res) => held.push(res));
  const api = request((await listen(app)).url);
  const first = api.get('/').then(({ status }) => status);
  await until(() => held.length === 1);
  const reasons = (await send(api, 60, RETRY)).map(({ headers }) => headers['stormbrake-refused']);
  expect(new Set(reasons)).toEqual(new Set(['overload', 'retry-ratio']));
  held[0].end();
  expect(await first).toBe(200);
});

test("our client's probes pass beyond the share", async () => {
  const service = await serve();
  await send(service.api, 60, RETRY);
  await until(async () => refused(await send(service.api, 1, RETRY)).length === 1);
  expect(refused(await send(service.api, 5, { 'Stormbrake-Attempt': '4' }))).toEqual([]);
});

test('shadow mode records what it would shed and serves it', async () => {
  const service = await serve({ mode: 'shadow' });
  expect(refused(await send(service.api, 40, RETRY))).toEqual([]);
  expect(await telemetry.sum(REQUESTS, { admission: 'would-refuse', reason: 'retry-ratio' })).toBeGreaterThan(10);
});

test.each([
  [undefined, '/healthz'],
  [['/status'], '/status?verbose=1'],
  [(req) => req.path.startsWith('/ops/'), '/ops/ping'],
])('with exempt %p, %s is neither shed nor counted', async (exempt, path) => {
  const service = await serve({ exempt });
  expect(refused(await send(service.api, 30, RETRY, path))).toEqual([]);
  expect(await telemetry.sum(REQUESTS)).toBe(0);
});

describe('a caller that does not number its attempts', () => {
  const attempts = async (count) => {
    await until(() => telemetry.spans.length === count);
    return telemetry.spans.map((span) => span.attributes['stormbrake.attempt']);
  };

  test('is seen to retry when it repeats the trace, method and URL of a failure', async () => {
    const service = await serve();
    await send(service.api, 2, traced('a'));
    service.status = 200;
    await send(service.api, 1, traced('b'));
    await send(service.api, 1, traced('a'), '/other');
    await send(service.api, 2, traced('a'));
    expect(await attempts(6)).toEqual([1, 2, 1, 1, 3, 1]);
    expect(telemetry.spans[1].attributes['stormbrake.retry_source']).toBe('inferred');
    expect(await telemetry.sum(REQUESTS, { retry: true })).toBe(2);
  });

  test('is seen to retry when it is stock got', async () => {
    const { url } = await listen(express().use(guard(), (_req, res) => res.sendStatus(503)));
    const retry = { calculateDelay: ({ computedValue }) => Math.min(1, computedValue) };
    await got(url, { headers: traced('a'), retry }).catch(() => {});
    expect(await attempts(3)).toEqual([1, 2, 3]);
  });

  test('is seen to retry a POST by its idempotency key, and never by its trace alone', async () => {
    const { api } = await serve();
    for (const key of ['k1', 'k2', 'k1']) await api.post('/').set(traced('a')).set('Idempotency-Key', key);
    for (const id of [1, 2, 3]) await api.post('/').set(traced('a')).send({ id });
    expect(await attempts(6)).toEqual([1, 1, 2, 1, 1, 1]);
  });

  test('is not taken to retry when it fans out', async () => {
    const waiting: any[] = [];
    const app = express().use(guard(), (_req, res) => {
      if (waiting.push(res) === 5) for (const held of waiting) held.sendStatus(500);
    });
    const api = request((await listen(app)).url);
    await Promise.all(Array.from({ length: 5 }, () => api.get('/').set(traced('a'))));
    expect(await attempts(5)).toEqual([1, 1, 1, 1, 1]);
  });
});

test('a caller that says "attempt 1" is believed', async () => {
  const { api } = await serve();
  await send(api, 3, { ...traced('a'), 'Stormbrake-Attempt': '1' });
  expect(await telemetry.sum(REQUESTS, { retry: false })).toBe(3);
});

test.each([
  [
    { retryRatio: { threshold: 20 } },
    'guard(): option "retryRatio.threshold" is 20, but it must be a number from 0 to 1.',
  ],
  [{ exempt: ['health'] }, "a list of paths that begin with '/', or a function"],
  [{ trust: true }, 'option "trust" is true, but it must be a function.'],
])('refuses the options %j', (options, message) => {
  expect(() => guard(options as any)).toThrow(message);
});
