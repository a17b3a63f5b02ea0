import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import express from 'express';
import { createClient, ExhaustedError } from 'stormbrake';
import { rateLimit } from 'stormbrake/express';
import { memoryStore } from '../../src/stores/memory.js';
import { peak } from '../simulation/world.js';
import { failure, quick, reply, script } from '../support/script.js';
import { listen, until } from '../support/server.js';
import { useTelemetry } from '../support/telemetry.js';

const telemetry = useTelemetry();
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const bulk = { context: { priority: 'bulk' } };

/** A server that answers only when the test says so. */
async function holding() {
  const held = [];
  const server = await script((req, res) => held.push({ path: req.url, res }));
  const answerNext = async () => {
    await until(() => held.length > 0);
    held.shift().res.end('ok');
  };
  return { ...server, held, answerNext };
}

const queued = (count) => until(async () => (await telemetry.sum('stormbrake.client.pacing.queued')) === count);

describe('maxConcurrent', () => {
  test('turns a burst into a queue, served by priority', async () => {
    const { url, requests, answerNext } = await holding();
    const client = createClient({ maxConcurrent: 1 });
    const calls = [client.get(`${url}/first`)];
    await until(() => requests.length === 1);
    for (const priority of ['bulk', 'interactive', 'critical']) {
      calls.push(client.get(`${url}/${priority}`, { context: { priority } }));
    }
    await queued(3);
    expect(requests).toHaveLength(1);
    for (const _ of calls) await answerNext();
    await Promise.all(calls);

    expect(requests.map((request) => request.url)).toEqual(['/first', '/critical', '/interactive', '/bulk']);
    const causes = telemetry.named('wait pacing').map((span) => span.attributes['stormbrake.pacing.cause']);
    expect(causes).toEqual(times(3, () => 'max-concurrent'));
    expect(await telemetry.sum('stormbrake.client.wait.seconds', { source: 'pacing' })).toBe(3);
  });

  test('a call whose turn does not come fails unsent, at its deadline', async () => {
    const { url, requests, answerNext } = await holding();
    const client = createClient({ maxConcurrent: 1 });
    const first = client.get(url);
    await until(() => requests.length === 1);
    const error = await failure(client.post(url, { context: { deadlineMs: 100 } }));
    expect(error).toBeInstanceOf(ExhaustedError);
    expect(error).toMatchObject({
      reason: 'deadline',
      attempts: 0,
      mayHaveRun: false,
      code: 'ETIMEDOUT',
      timer: 'wait',
    });
    expect(error.message).toMatch(/limits give the request no turn within 100 ms/);
    await answerNext();
    await first;
    expect(requests).toHaveLength(1);
  });

  test('a full queue refuses at once, and bulk work cannot fill it for the rest', async () => {
    const { url, requests, answerNext } = await holding();
    const client = createClient({ maxConcurrent: 1, maxQueued: 1 });
    const calls = [client.get(url, bulk), client.get(url, bulk)];
    await queued(1);
    expect(await failure(client.get(url, bulk))).toMatchObject({ reason: 'queue-full', attempts: 0 });
    calls.push(client.get(url));
    await queued(2);
    for (const _ of calls) await answerNext();
    await Promise.all(calls);
    expect(requests).toHaveLength(3);
  });

  test('an abort or a shutdown ends the wait, and takes no place', async () => {
    const { url, requests, answerNext } = await holding();
    const [abort, shutdown] = [new AbortController(), new AbortController()];
    const client = createClient({ maxConcurrent: 1, shutdown: shutdown.signal });
    const first = client.get(url);
    const waiting = [failure(client.get(url, { signal: abort.signal })), failure(client.get(url))];
    await queued(2);
    abort.abort();
    await queued(1);
    shutdown.abort();
    expect((await Promise.all(waiting)).map((error) => error.reason)).toEqual(['aborted', 'shutdown']);
    await answerNext();
    await first;
    await Promise.all([client.get(url), answerNext()]);
    expect(requests).toHaveLength(2);
    expect(telemetry.open.size).toBe(0);
  });

  test('a download keeps its place to its last byte', async () => {
    const { url, held, requests, answerNext } = await holding();
    const client = createClient({ maxConcurrent: 1 });
    const download = client.stream(url).resume();
    await until(() => held.length === 1);
    held[0].res.write('part');
    await once(download, 'response');
    const next = client.get(url);
    await queued(1);
    expect(requests).toHaveLength(1);
    await answerNext();
    await Promise.all([next, answerNext()]);
  });

  test('a place is freed for a redirect, a retry, a failure and a call from a hook', async () => {
    const { url, requests } = await script(reply(302, { location: '/moved' }), 503, 401, 200, 404, 200);
    const client = createClient({ ...quick, maxConcurrent: 1, deadlineMs: 5000 });
    const refresh = async (response) => {
      if (response.statusCode === 401) await client.get(`${url}/token`);
      return response;
    };
    await failure(client.get(url, { hooks: { afterResponse: [refresh] } }));
    await failure(client.get(url));
    expect((await client.get(url)).body).toBe('ok');
    expect(requests).toHaveLength(6);
  });

  test.each([
    ['credentials', {}, (n) => ({ headers: { authorization: `Bearer ${n}` } }), 2],
    ['API keys', {}, (n) => ({ headers: { 'x-api-key': `${n}` } }), 2],
    [
      'names from `partition`',
      { partition: ({ context }) => context.tenant },
      (n) => ({ context: { tenant: `${n}` } }),
      2,
    ],
    ['credentials, with `partition: false`', { partition: false }, (n) => ({ headers: { cookie: `id=${n}` } }), 1],
    [
      'signatures by one signer',
      {},
      (n) => ({ headers: { authorization: `AWS4-HMAC-SHA256 Credential=KEY/2027/s3, Signature=${n}` } }),
      1,
    ],
  ])('two calls with different %s', async (_name, options, optionsOf, atOnce) => {
    const { url, held, answerNext } = await holding();
    const client = createClient({ maxConcurrent: 1, ...options });
    const calls = times(2, (n) => client.get(url, optionsOf(n)));
    await queued(2 - atOnce);
    await until(() => held.length === atOnce);
    for (const _ of calls) await answerNext();
    expect(await Promise.all(calls)).toHaveLength(2);
  });

  test('a cookie that the server keeps changing is still one partition', async () => {
    const { url, held, answerNext } = await holding();
    let serial = 0;
    const cookieJar = { getCookieString: async () => `balancer=${serial++}`, setCookie: async () => {} };
    const client = createClient({ maxConcurrent: 1 }).extend({ cookieJar });
    const calls = times(2, () => client.get(url));
    await queued(1);
    await until(() => held.length === 1);
    for (const _ of calls) await answerNext();
    expect(await Promise.all(calls)).toHaveLength(2);
  });

  test('a `partition` that returns no string fails the call unsent', async () => {
    const { url, requests } = await script(200);
    const error = await failure(createClient({ partition: () => 7 as any }).get(url));
    expect(error.message).toMatch(/partition returned a number, but it must return a string or undefined/);
    expect(requests).toEqual([]);
  });

  test('shadow mode holds nothing', async () => {
    const { url, held, answerNext } = await holding();
    const client = createClient({ maxConcurrent: 1, mode: 'shadow' });
    const calls = times(3, () => client.get(url));
    await until(() => held.length === 3);
    for (const _ of calls) await answerNext();
    await Promise.all(calls);
    expect(telemetry.named('wait pacing')).toEqual([]);
  });
});

describe('rate', () => {
  const sentAtMs = () => telemetry.named('GET').map(({ startTime: [s, ns] }) => s * 1000 + ns / 1e6);

  test('no window sees more than the limit', async () => {
    const { url } = await script(200);
    const client = createClient({ rate: { limit: 5, windowMs: 300 } });
    await Promise.all(times(15, () => client.get(url)));
    expect(peak(sentAtMs(), 250)).toBeLessThanOrEqual(5);
  });

  test("a token's window starts when its request is delivered, not when it is let go", async () => {
    const { url, requests } = await script(200);
    const slowLookup = (_host, options, done) =>
      setTimeout(
        () => (options.all ? done(null, [{ address: '127.0.0.1', family: 4 }]) : done(null, '127.0.0.1', 4)),
        900,
      );
    const client = createClient({ rate: { limit: 3, windowMs: 1000 } }).extend({ dnsLookup: slowLookup });
    await Promise.all(times(6, () => client.get(url.replace('127.0.0.1', 'slow.test'))));
    // Counted from the letting go, the second three would follow the first by 150 ms.
    const arrivalsMs = requests.map((request) => request.atMs);
    expect(peak(arrivalsMs, 400)).toBeLessThanOrEqual(3);
  });

  test('holds for all the clients of one store', async () => {
    const { url } = await script(200);
    const store = memoryStore();
    const clients = times(3, () => createClient({ rate: { limit: 5, windowMs: 300 }, store }));
    await Promise.all(times(15, (n) => clients[n % 3].get(url)));
    expect(peak(sentAtMs(), 200)).toBeLessThanOrEqual(5);
  });

  test.each([
    ['queue-full', { maxQueued: 0 }],
    ['shutdown', { shutdown: AbortSignal.abort() }],
  ])('asking a store is no wait: only the calls that it has no token for fail with %s', async (reason, options) => {
    const { url } = await script(200);
    // A shared rate allows a burst of a twentieth.
    const client = createClient({ rate: { limit: 60, windowMs: 86_400_000 }, store: memoryStore(), ...options });
    const ended = await Promise.allSettled(times(5, () => client.get(url)));
    expect(ended.map((end: any) => end.reason?.reason ?? 'sent')).toEqual(['sent', 'sent', 'sent', reason, reason]);
    expect(await telemetry.sum('stormbrake.client.pacing.queued')).toBe(0);
  });

  test('a call that cannot have a token in time fails at once', async () => {
    const { url, requests } = await script(200);
    const client = createClient({ rate: { limit: 1, windowMs: 3_600_000 } });
    await client.get(url);
    expect(await failure(client.get(url))).toMatchObject({ reason: 'deadline', attempts: 0 });
    expect(requests).toHaveLength(1);
  });

  test('a cache hit takes no token', async () => {
    const { url, requests } = await script(reply(200, { 'cache-control': 'max-age=60' }, 'kept'));
    const cache = new Map();
    const client = createClient({ rate: { limit: 1, windowMs: 3_600_000 } }).extend({ cache });
    await client.get(url);
    await until(() => cache.size === 1);
    expect((await client.get(url)).isFromCache).toBe(true);
    expect(requests).toHaveLength(1);
  });
});

describe('a limit that nobody stated', () => {
  async function limited(options, workMs = 0) {
    const refused = [];
    const app = express();
    app.use((_req, res, next) => {
      res.on('finish', () => res.statusCode === 429 && refused.push(res));
      next();
    });
    app.use(rateLimit(options), async (_req, res) => res.send(await sleep(workMs, 'ok')));
    return { ...(await listen(app)), refused };
  }

  test.each(['token-bucket', 'fixed-window'])('is followed from the RateLimit fields of a %s', async (algorithm) => {
    const { url, refused } = await limited({ algorithm, limit: 10, windowMs: 1000 });
    const client = createClient();
    for (let made = 0; made < 13; made++) await client.get(url);
    expect(refused).toEqual([]);
  });

  test('is learned from refusals, and shown in a gauge', async () => {
    const { url } = await limited({ algorithm: 'concurrency', limit: 4, standardHeaders: false }, 150);
    const client = createClient();
    await Promise.all(times(40, () => client.get(url)));
    expect(await telemetry.sum('stormbrake.client.pacing.learned_rate')).toBeGreaterThan(0);
    expect(telemetry.named('wait pacing').map((span) => span.attributes['stormbrake.pacing.cause'])).toContain(
      'learned',
    );
  }, 40_000);

  test('is remembered after the call that met it has ended', async () => {
    const { url, requests } = await script(reply(429, { 'retry-after': '50' }), 200);
    const client = createClient({ deadlineMs: 5000 });
    await failure(client.get(url));
    expect(await failure(client.get(url, bulk))).toMatchObject({ reason: 'deadline', attempts: 0 });
    expect(requests).toHaveLength(1);
  });

  test('a spent quota whose reset is past the deadline leaves the answer to the server', async () => {
    const spent = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '3000' };
    const { url } = await script(reply(200, spent), reply(429, spent));
    const client = createClient();
    await client.get(url);
    expect(await failure(client.get(url))).toMatchObject({ reason: 'deadline', attempts: 1, retryAfterMs: 3_000_000 });
  });

  test('with `pacing: false`, bulk work starts at once and RateLimit fields hold nothing', async () => {
    const { url } = await script(reply(200, { ratelimit: '"a";r=0;t=10' }));
    const client = createClient({ pacing: false });
    await client.get(url);
    await Promise.all(times(20, () => client.get(url, bulk)));
    expect(telemetry.named('wait pacing')).toEqual([]);
  });
});
