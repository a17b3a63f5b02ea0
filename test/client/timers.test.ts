import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { TimeoutError } from 'got';
import { createClient } from 'stormbrake';
import { failure, hang, quick, reply, script } from '../support/script.js';
import { listen, until } from '../support/server.js';
import { certificate } from '../support/tls.js';

const once = { maxAttempts: 1 };
const noAnswerFromDns = { dnsLookup: () => {} };

async function* trickle(count, gapMs) {
  for (let sent = 0; sent < count; sent++) yield await sleep(gapMs, 'x');
}

/** Accepts TCP connections and says nothing, so TLS never completes. */
async function silentTls() {
  const server = net.createServer((socket) => socket.on('error', () => {}).resume());
  return (await listen(server, 'https')).url;
}

describe('each timer has its own error', () => {
  test.each([
    ['DNS', async () => 'http://never-resolved.invalid', noAnswerFromDns],
    ['TLS', silentTls, {}],
  ])('connect: a stall in %s, after which even a POST is safe to send again', async (_name, address, options) => {
    const error = await failure(createClient({ ...quick, connectTimeoutMs: 40 }).post(await address(), options));
    expect(error).toBeInstanceOf(TimeoutError);
    expect(error).toMatchObject({
      code: 'ETIMEDOUT',
      timer: 'connect',
      class: 'timeout',
      attempts: 4,
      mayHaveRun: false,
    });
    expect(error.message).toMatch(/No connection to .* within 40 ms \(connectTimeoutMs\)/);
  });

  test('connect: a slow answer is not a dead host', async () => {
    const { url } = await script((_req, res) => setTimeout(() => res.end('ok'), 700));
    expect((await createClient({ ...once, connectTimeoutMs: 400 })(url)).body).toBe('ok');
  });

  test.each([
    ['before the headers', hang, 'response'],
    ['in the body', (_req, res) => res.writeHead(200).write('part'), 'read'],
  ])('attempt: silence %s', async (_name, step, event) => {
    const error = await failure(createClient({ ...once, attemptTimeoutMs: 1000 })((await script(step)).url));
    expect(error).toBeInstanceOf(TimeoutError);
    expect(error).toMatchObject({ timer: 'attempt', event, class: 'timeout' });
    expect(error.message).toContain('1000 ms (attemptTimeoutMs)');
  });

  test('attempt: a server that stops reading an upload', async () => {
    const { url } = await listen(() => {});
    const error = await failure(
      createClient({ ...once, attemptTimeoutMs: 1000 }).put(url, { body: Buffer.alloc(64 << 20) }),
    );
    expect(error).toMatchObject({ timer: 'attempt', event: 'send' });
  });

  test('deadline: it cuts an attempt that still has time of its own', async () => {
    const { url, requests } = await script(500, hang);
    const error = await failure(createClient({ ...quick, deadlineMs: 1500 })(url));
    expect(error).toBeInstanceOf(TimeoutError);
    expect(error).toMatchObject({ timer: 'deadline', reason: 'deadline', attempts: 2 });
    expect(error.message).toContain('within 1500 ms (deadlineMs)');
    expect(Number(requests[1].headers['stormbrake-deadline-ms'])).toBeLessThan(1500);
  });

  test('deadline: it spans redirects, and slow hooks count against it', async () => {
    const slowRedirect = (_req, res) => setTimeout(() => res.writeHead(302, { location: '/next' }).end(), 100);
    const client = createClient({ deadlineMs: 250 });
    expect(await failure(client((await script(slowRedirect)).url))).toMatchObject({ timer: 'deadline', attempts: 1 });

    const { url, requests } = await script(200);
    const error = await failure(client.post(url, { hooks: { beforeRequest: [() => sleep(270)] } }));
    expect(error).toBeInstanceOf(TimeoutError);
    expect(error).toMatchObject({ timer: 'deadline', reason: 'deadline', attempts: 0, mayHaveRun: false });
    expect(requests).toHaveLength(0);
  });

  test('wait: one that would pass the deadline is not begun', async () => {
    const client = createClient({ deadlineMs: 5000, backoff: { baseMs: 6000 } });
    expect(await failure(client((await script(500)).url))).toMatchObject({
      name: 'HTTPError',
      timer: 'wait',
      reason: 'deadline',
    });
  });
});

describe('what the attempt timer leaves alone', () => {
  const client = createClient({ ...once, attemptTimeoutMs: 1000 });

  test('a download that keeps moving', async () => {
    const { url } = await script((_req, res) => Readable.from(trickle(25, 60)).pipe(res));
    expect((await client(url)).body).toHaveLength(25);
  });

  test('an upload whose own source is slow', async () => {
    const { url, requests } = await script(200);
    await client.put(url, { body: Readable.from(trickle(2, 1400)) });
    expect(requests[0].body).toBe('xx');
  });

  test.each(['http', 'https'])('one large write that the server reads slowly, over %s', async (scheme) => {
    const size = 48 << 20;
    const slowReader = async (req, res) => {
      let read = 0;
      for await (const chunk of req) {
        const before = read;
        read += chunk.length;
        // The end is read at full speed: by then the rest sits in the kernel, where no progress can be seen.
        if (read >> 20 !== before >> 20 && read < size - (16 << 20)) await sleep(70);
      }
      res.end(String(read));
    };
    const tls = await certificate();
    const { url } = await listen(scheme === 'http' ? slowReader : https.createServer(tls, slowReader), scheme);
    const options = {
      body: Buffer.alloc(size),
      https: { certificateAuthority: tls.cert },
      context: { attemptTimeoutMs: 1800 },
    };
    expect((await client.put(url, options)).body).toBe(String(size));
  });

  test('a slow afterResponse hook', async () => {
    const hooks = { afterResponse: [(response) => sleep(1400, response)] };
    expect((await client((await script(200)).url, { hooks })).body).toBe('ok');
  });
});

describe("got's own timeout wins", () => {
  test('over a shorter timer of ours', async () => {
    const { url, requests } = await script((_req, res) => setTimeout(() => res.end('ok'), 200));
    const client = createClient({ ...once, attemptTimeoutMs: 20 });
    expect((await client(url, { timeout: { request: 90_000 } })).body).toBe('ok');
    // The default deadline has stretched to match.
    expect(Number(requests[0].headers['stormbrake-deadline-ms'])).toBeGreaterThan(60_000);
  });

  test('and is retried, however long the hint', async () => {
    const { url } = await script(hang, reply(503, { 'retry-after-ms': '1050' }), 200);
    expect((await createClient(quick)(url, { timeout: { request: 1000 } })).retryCount).toBe(2);
  });
});

test("a POST that timed out in its agent's queue did not run", async () => {
  const { url, requests } = await script(hang);
  const agent = { http: new http.Agent({ maxSockets: 1 }) };
  const client = createClient({ ...once, attemptTimeoutMs: 100 }).extend({ agent });
  const blocker = failure(client(url, { context: { attemptTimeoutMs: 15_000 } }));
  await until(() => requests.length === 1);
  expect(await failure(client.post(url))).toMatchObject({ timer: 'attempt', mayHaveRun: false });
  // It did not have to wait for the blocker's socket to learn so.
  expect(requests[0].socket.destroyed).toBe(false);
  requests[0].socket.destroy();
  await blocker;
  expect(requests.map(({ method }) => method)).toEqual(['GET']);
});

test('a 101 that nobody asked for is a network fault, not a hang', async () => {
  const upgrade = ({ socket }) =>
    socket.write('HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n');
  const { url, requests } = await script(upgrade, 200);
  expect((await createClient(quick).get(url)).body).toBe('ok');
  expect(requests).toHaveLength(2);
});
