import { getEventListeners, once } from 'node:events';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'stormbrake';
import { failure, hang, quick, reply, script } from '../support/script.js';
import { until } from '../support/server.js';
import { useTelemetry } from '../support/telemetry.js';

const telemetry = useTelemetry();
const tight = { ...quick, attemptTimeoutMs: 1200, deadlineMs: 1200 };

async function* twoEventsFarApart() {
  yield 'first ';
  yield await sleep(1600, 'second');
}

/** got's documented way to retry a stream. Resolves to the text of the last one. */
function readWithRetries(stream): Promise<string> {
  return new Promise((resolve, reject) => {
    const read = (current) => {
      let body = '';
      current.once('retry', (_count, _error, create) => read(create()));
      current.on('data', (chunk) => (body += chunk)).on('end', () => resolve(body));
      current.on('error', reject);
    };
    read(stream);
  });
}

afterEach(() => until(() => telemetry.open.size === 0));

test('a download or an event stream outlives our timers', async () => {
  const { url } = await script((_req, res) => Readable.from(twoEventsFarApart()).pipe(res));
  expect(await text(createClient(tight).stream(url))).toBe('first second');
});

test('an upload outlives our timers, and states no deadline', async () => {
  const { url, requests } = await script(200);
  const stream = createClient(tight).stream.post(url);
  const [, body] = await Promise.all([pipeline(twoEventsFarApart(), stream), text(stream)]);
  expect([body, requests[0].body]).toEqual(['ok', 'first second']);
  expect(requests[0].headers).not.toHaveProperty('stormbrake-deadline-ms');
});

test('the wait for its headers is timed', async () => {
  const error = await failure(text(createClient({ attemptTimeoutMs: 100 }).stream((await script(hang)).url)));
  expect(error).toMatchObject({ name: 'TimeoutError', timer: 'attempt', attempts: 1 });
});

test('with no retry listener it has one attempt', async () => {
  const { url, requests } = await script(503, 200);
  const error = await failure(text(createClient(quick).stream(`${url}/?token=secret`)));
  expect(error).toMatchObject({ name: 'HTTPError', reason: 'attempts', attempts: 1 });
  expect([requests.length, error.message.includes('secret')]).toEqual([1, false]);
});

test('with throwHttpErrors off, a failure is passed on and recorded', async () => {
  const stream = createClient(quick).stream((await script(503)).url, { throwHttpErrors: false });
  expect(await text(stream)).toBe('failed');
  expect(telemetry.named('GET')[0].attributes['stormbrake.class']).toBe('overloaded');
});

test('with a retry listener it is retried under our rules, as one call', async () => {
  const { url, requests } = await script(reply(503, { 'retry-after-ms': '40' }), 500, 200);
  expect(await readWithRetries(createClient(quick).stream(url))).toBe('ok');
  expect(requests[1].atMs - requests[0].atMs).toBeGreaterThanOrEqual(40);
  expect(telemetry.named('call GET').map((span) => span.attributes['stormbrake.attempts'])).toEqual([3]);
});

test('a body that keeps breaking is retried only up to the limit', async () => {
  const cut = (req, res) => res.writeHead(200).write('part', () => setTimeout(() => req.socket.destroy(), 10));
  const { url, requests } = await script(cut);
  expect(await failure(readWithRetries(createClient(quick).stream(url)))).toMatchObject({
    reason: 'attempts',
    attempts: 4,
  });
  expect(requests).toHaveLength(4);
});

test('a piped body is never sent again empty for a redirect', async () => {
  const { url, requests } = await script(reply(307, { location: '/there' }), 200);
  const stream = createClient(quick).stream.put(url);
  stream.end('data');
  await failure(text(stream));
  expect(requests.map(({ body }) => body)).toEqual(['data']);
});

test('its spans end when it is destroyed, left unread, or not retried by its listener', async () => {
  const client = createClient(tight);
  const silent = await script(hang);
  const destroyed = client.stream(silent.url);
  await until(() => silent.requests.length === 1);
  destroyed.destroy();
  await once(
    client.stream((await script(200)).url).on('error', () => {}),
    'response',
  );
  await once(client.stream((await script(503)).url), 'retry');
  await until(() => telemetry.named('call GET').length === 3);
  const reasons = telemetry.named('call GET').map((span) => span.attributes['stormbrake.stop_reason']);
  expect(reasons).toEqual(['aborted', undefined, 'aborted']);
});

test('a stream that is read to its end leaves no listener on a signal that lives on', async () => {
  const { url } = await script(200);
  const { signal } = new AbortController();
  expect(await text(createClient().stream(url, { signal }))).toBe('ok');
  await once(createClient().stream(url, { signal }).resume(), 'end');
  await until(() => getEventListeners(signal, 'abort').length === 0);
});
