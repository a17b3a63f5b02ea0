import { jest } from '@jest/globals';
import { createClient } from 'stormbrake';
import { failure, quick, script } from '../support/script.js';
import { until } from '../support/server.js';
import { useTelemetry } from '../support/telemetry.js';

const telemetry = useTelemetry();
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const parked = (least) => until(async () => (await telemetry.sum('stormbrake.client.parked')) >= least);

// The longest draw would put a probe only a second before the parked calls expire.
beforeEach(() => void jest.spyOn(Math, 'random').mockReturnValue(0.1));
afterEach(() => jest.restoreAllMocks());

/** Fails every path but /well until it is mended. */
async function broken() {
  const state = { mended: false };
  const server = await script((req, res) => res.writeHead(state.mended || req.url === '/well' ? 200 : 503).end());
  return { ...server, mend: () => Object.assign(state, { mended: true }) };
}

/** Brings the route down with calls that are not retried, so that the budget is untouched. */
const trip = (client, url) => Promise.all(times(5, () => failure(client.get(url, { context: { maxAttempts: 1 } }))));

test('retries to a route that is down wait behind a probe, and are all rescued', async () => {
  const { url, requests, mend } = await broken();
  const client = createClient(quick);
  await trip(client, url);
  const calls = times(40, () => client.get(url));
  await until(() => requests.length >= 5 + 40);
  await parked(39);
  mend();
  await Promise.all(calls);

  // Each call's first attempt and its rescue, and the probes that failed meanwhile.
  expect(requests.length).toBeLessThan(5 + 2 * 40 + 5);
  expect(telemetry.named('wait recovery').length).toBeGreaterThanOrEqual(40);
  expect(telemetry.spans.some((span) => span.attributes['stormbrake.probe'])).toBe(true);
  expect(await telemetry.sum('stormbrake.client.parked')).toBe(0);
});

test('a call that the route outlasts fails with its own last error, and counts as denied', async () => {
  const { url } = await broken();
  const client = createClient(quick);
  await trip(client, url);
  const errors = await Promise.all(times(10, () => failure(client.get(url, { context: { deadlineMs: 1500 } }))));
  const denied = errors.filter((error) => error.reason === 'route-down');
  expect(denied.length).toBeGreaterThanOrEqual(8);
  expect(denied[0].response.statusCode).toBe(503);
  expect(await telemetry.sum('stormbrake.client.retries_denied', { reason: 'route-down' })).toBe(denied.length);
});

test('first attempts and other routes are not held, and the parked are bounded', async () => {
  const { url, mend } = await broken();
  const client = createClient({ ...quick, maxParked: 3 });
  await trip(client, url);
  const outcomes = [];
  const calls = times(20, () => client.get(url).catch((error) => outcomes.push(error.reason)));
  await until(() => outcomes.length >= 16);
  await client.get(`${url}/well`);
  mend();
  await Promise.all(calls);
  expect(new Set(outcomes)).toEqual(new Set(['queue-full']));
  expect(outcomes.length).toBeLessThanOrEqual(17);
});

test('bulk first attempts wait too, once the route has been down for a while', async () => {
  const { url, requests, mend } = await broken();
  const client = createClient(quick);
  const startedAtMs = performance.now();
  await until(async () => (await trip(client, url)) && performance.now() - startedAtMs > 1500);
  const before = requests.length;
  const calls = times(30, () => client.get(url, { context: { priority: 'bulk' } }));
  await parked(29);
  expect(requests.length - before).toBeLessThan(3);
  mend();
  await Promise.all(calls);
});

test('an abort ends a parked call at once', async () => {
  const { url } = await broken();
  const client = createClient(quick);
  await trip(client, url);
  const abort = new AbortController();
  const errors = times(5, () => failure(client.get(url, { signal: abort.signal })));
  await parked(4);
  abort.abort();
  expect((await Promise.all(errors)).map((error) => error.reason)).toEqual(times(5, () => 'aborted'));
  expect(await telemetry.sum('stormbrake.client.parked')).toBe(0);
  expect(telemetry.open.size).toBe(0);
});

test('shadow mode sends what it would have parked, and says so', async () => {
  const { url } = await broken();
  const client = createClient({ ...quick, mode: 'shadow' });
  await trip(client, url);
  expect(await failure(client.get(url))).toMatchObject({ reason: 'attempts', attempts: 4 });
  expect(await telemetry.sum('stormbrake.client.retries_would_deny', { reason: 'route-down' })).toBe(3);
});
