import { randomUUID } from 'node:crypto';
import http from 'node:http';
import { Readable } from 'node:stream';
import { createClient } from 'stormbrake';
import { closedPort, failure, hang, quick, reply, reset, script } from '../support/script.js';

const json = { n: 1 };
const keys = (requests) => requests.map(({ headers }) => headers['idempotency-key']);
const refusal = (callId?) => (req, res) =>
  res.writeHead(503, { 'stormbrake-refused': `overload;call="${callId ?? req.headers['stormbrake-call']}"` }).end();

describe('a POST', () => {
  test.each([
    ['a 500', 500],
    ['a 503', 503],
    ['a plain 429', reply(429, { 'retry-after-ms': '1' })],
    ['"do retry"', reply(500, { 'x-should-retry': 'true' })],
    ['a reset', reset],
    ['a timeout', hang],
    ["a refusal relayed from another call's", refusal('someone-else')],
    ['a refusal with no id', reply(429, { 'stormbrake-refused': 'quota' })],
  ])('is not sent again after %s', async (_name, step) => {
    const { url, requests } = await script(step, 200);
    const error = await failure(createClient({ ...quick, attemptTimeoutMs: 1500 }).post(url, { json }));
    expect(error).toMatchObject({ reason: 'unsafe-write', attempts: 1, mayHaveRun: true });
    expect(requests).toHaveLength(1);
  });

  test('is sent again when nothing connected', async () => {
    const error = await failure(createClient(quick).post(await closedPort(), { json }));
    expect(error).toMatchObject({ code: 'ECONNREFUSED', reason: 'attempts', attempts: 4, mayHaveRun: false });
  });

  test('is sent again when the refusal echoes its own id, with the same key and bytes', async () => {
    const { url, requests } = await script(refusal(), 200);
    await createClient(quick).post(url, { json });
    expect(requests.map(({ body }) => body)).toEqual(['{"n":1}', '{"n":1}']);
    expect(keys(requests)).toEqual([expect.stringMatching(/^[\da-f-]{36}$/), keys(requests)[0]]);
  });

  test('that was refused each time did not run; one that ran once may have', async () => {
    const client = createClient({ ...quick, retryWrites: true });
    expect((await failure(client.post((await script(refusal())).url))).mayHaveRun).toBe(false);
    expect((await failure(client.post((await script(500, refusal())).url))).mayHaveRun).toBe(true);
  });

  test('is not sent again after a reset on a reused socket', async () => {
    const { url, requests } = await script(200, reset, 200);
    const client = createClient(quick);
    await client(url);
    expect(await failure(client.post(url))).toMatchObject({ reason: 'unsafe-write', mayHaveRun: true });
    expect(requests[1].socket).toBe(requests[0].socket);
  });

  test('is not sent again when an earlier hop connected', async () => {
    const { url } = await script(reply(307, { location: await closedPort() }));
    expect(await failure(createClient(quick).post(url, { json }))).toMatchObject({
      reason: 'unsafe-write',
      mayHaveRun: true,
    });
  });

  test('that became a GET is retried as that GET', async () => {
    const { url, requests } = await script(reply(303, { location: '/result' }), 503, 200);
    await createClient(quick).post(url, { json });
    expect(requests.map(({ method }) => method)).toEqual(['POST', 'GET', 'GET']);
  });

  test.each([
    ['declines', () => ({ request: () => undefined })],
    ['is a hook', () => ({ hooks: { beforeRequest: [({ url, method }) => http.request(url, { method })] } })],
  ])('may have run when the request function %s', async (_name, options) => {
    const { url, requests } = await script(reset, 200);
    const error = await failure(createClient(quick).post(url, options()));
    expect(error).toMatchObject({ reason: 'unsafe-write', attempts: 1, mayHaveRun: true });
    expect(requests).toHaveLength(1);
  });

  test("may have run when a nested call's error ends it", async () => {
    const client = createClient({ maxAttempts: 1 });
    const nowhere = await closedPort();
    const hooks = { afterResponse: [() => client.post(nowhere)] };
    expect((await failure(client.post((await script(200)).url, { hooks }))).mayHaveRun).toBe(true);
  });

  test('gets a new key for each call, quoted on request', async () => {
    const { url, requests } = await script(200);
    const client = createClient({ idempotencyKeyFormat: 'quoted' });
    await Promise.all([client.post(url), client.patch(url)]);
    await client.put(url);
    expect(keys(requests)).toEqual([expect.stringMatching(/^".+"$/), expect.stringMatching(/^".+"$/), undefined]);
    expect(keys(requests)[0]).not.toBe(keys(requests)[1]);
  });
});

describe('retryWrites', () => {
  const throttle = reply(429, { 'retry-after-ms': '1' });

  test.each([
    ['throttled', throttle, 2],
    ['throttled', 503, 1],
    [true, throttle, 2],
    [true, 503, 2],
    [true, reset, 2],
  ])('%p on a client, a destination or a call', async (retryWrites, step, sent) => {
    const ways = [
      (url) => createClient({ ...quick, retryWrites }).post(url),
      (url) => createClient({ ...quick, destinations: { [url]: { retryWrites } } }).post(url),
      (url) => createClient(quick).post(url, { context: { retryWrites } }),
    ];
    for (const post of ways) {
      const { url, requests } = await script(step, 200);
      await post(url).catch(() => {});
      expect([requests.length, new Set(keys(requests)).size]).toEqual([sent, 1]);
    }
  });

  test('a call can turn it off', async () => {
    const call = createClient({ ...quick, retryWrites: true }).post((await script(503)).url, {
      context: { retryWrites: false },
    });
    expect((await failure(call)).reason).toBe('unsafe-write');
  });

  test('a 409 with Retry-After means "still running"; a bare one is terminal', async () => {
    const client = createClient({ ...quick, retryWrites: true });
    const running = reply(409, { 'retry-after-ms': '5' });
    expect((await client.post((await script(reset, running, running, running, running, 200)).url)).body).toBe('ok');
    expect((await failure(client.post((await script(409)).url))).reason).toBe('terminal');
    expect((await failure(createClient(quick).post((await script(running)).url))).reason).toBe('terminal');
  });

  test('the first failure is kept when the resend is rejected', async () => {
    const error = await failure(createClient({ ...quick, retryWrites: true }).post((await script(500, 422)).url));
    expect([error.response.statusCode, error.firstError.response.statusCode, error.mayHaveRun]).toEqual([
      422,
      500,
      true,
    ]);
  });
});

describe("the application's own key", () => {
  test('allows a resend', async () => {
    const { url, requests } = await script(500, 200);
    await createClient(quick).post(url, { headers: { 'Idempotency-Key': 'order-7' } });
    expect(keys(requests)).toEqual(['order-7', 'order-7']);
  });

  test('stays the same though a hook makes a new one for each attempt', async () => {
    const { url, requests } = await script(500, 200);
    const stamp = (options) => void Object.assign(options.headers, { 'idempotency-key': randomUUID() });
    await createClient(quick).post(url, { hooks: { beforeRequest: [stamp] } });
    expect([requests.length, new Set(keys(requests)).size]).toEqual([2, 1]);
  });

  test("is not one that a gateway passed on from a caller's stormbrake", async () => {
    const { url, requests } = await script(500, 200);
    const headers = {
      'idempotency-key': 'abc',
      'stormbrake-call': 'abc',
      'stormbrake-attempt': '3',
      'stormbrake-priority': 'critical',
    };
    expect((await failure(createClient(quick).post(url, { headers }))).reason).toBe('unsafe-write');
    expect(requests[0].headers).toMatchObject({ 'idempotency-key': 'abc', 'stormbrake-attempt': '1' });
    expect(requests[0].headers['stormbrake-call']).not.toBe('abc');
    expect(requests[0].headers).not.toHaveProperty('stormbrake-priority');
  });
});

describe('bodies', () => {
  const refresh = (response, retry) =>
    response.statusCode === 401 ? retry({ headers: { authorization: 'new' } }) : response;

  test.each([
    ['a string', () => ({ body: 'héllo' })],
    ['a Buffer', () => ({ body: Buffer.from('hello') })],
    ['JSON', () => ({ json })],
    ['a URL-encoded form', () => ({ form: json })],
  ])('%s is sent again byte for byte', async (_name, options) => {
    const { url, requests } = await script(503, 200);
    await createClient(quick).put(url, options());
    expect(requests[0].body).not.toBe('');
    expect(requests[1].body).toBe(requests[0].body);
  });

  test.each([
    ['a retry', 503],
    ['a token refresh', 401],
    ['a redirect', reply(307, { location: '/there' })],
  ])('FormData is sent again, boundary and all, for %s', async (_name, step) => {
    const { url, requests } = await script(step, 200);
    const body = new FormData();
    body.set('name', 'Zoë');
    body.set('file', new Blob(['contents']), 'a.txt');
    await createClient(quick).put(url, { body, hooks: { afterResponse: [refresh] } });

    const [first, second] = requests;
    expect(second).toMatchObject({ body: first.body, headers: { 'content-type': first.headers['content-type'] } });
    expect(second.headers['content-length']).toBe(String(Buffer.byteLength(second.body)));
    const read = await new Response(second.body, { headers: second.headers }).formData();
    expect([read.get('name'), await read.get('file').text()]).toEqual(['Zoë', 'contents']);
  });

  const oneShot = {
    'a stream': () => Readable.from(['data']),
    'a generator': function* () {
      yield 'data';
    },
    'an async generator': async function* () {
      yield 'data';
    },
    'a web stream': () => new Blob(['data']).stream(),
  };
  describe.each(Object.entries(oneShot))('%s', (_name, make) => {
    test.each([
      ['a retry', 503, {}],
      ['a retry with a beforeRetry hook that only watches', 503, { beforeRetry: [() => {}] }],
      ['a token refresh', 401, { afterResponse: [refresh] }],
    ])('is never sent again empty for %s', async (_why, status, hooks) => {
      const { url, requests } = await script(status, 200);
      const error = await failure(createClient(quick).put(url, { body: make(), hooks }));
      expect(error).toMatchObject({
        name: 'HTTPError',
        reason: 'body-not-replayable',
        response: { statusCode: status },
      });
      expect(requests.map(({ body }) => body)).toEqual(['data']);
    });

    test('is never sent again empty for a redirect', async () => {
      const { url, requests } = await script(reply(307, { location: '/there' }), 200);
      expect((await failure(createClient(quick).put(url, { body: make() }))).mayHaveRun).toBe(true);
      expect(requests.map(({ body }) => body)).toEqual(['data']);
    });
  });

  test('a beforeRetry hook can supply a fresh stream', async () => {
    const { url, requests } = await script(503, 200);
    const renew = ({ options }) => void Object.assign(options, { body: Readable.from(['data']) });
    await createClient(quick).put(url, { body: Readable.from(['data']), hooks: { beforeRetry: [renew] } });
    expect(requests.map(({ body }) => body)).toEqual(['data', 'data']);
  });
});
