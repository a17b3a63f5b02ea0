import { getEventListeners } from 'node:events';
import got, { HTTPError } from 'got';
import { createClient, ExhaustedError, TerminalError } from 'stormbrake';
import { closedPort, failure, hang, quick, reply, reset, script } from '../support/script.js';
import { until } from '../support/server.js';

describe('what is retried', () => {
  test.each([408, 500, 502, 503, 504, 522, 529])('a GET answered %i, then 200, succeeds', async (status) => {
    const { url, requests } = await script(status, 200);
    const response = await createClient(quick)(url);
    expect([response.body, response.retryCount]).toEqual(['ok', 1]);
    expect(requests.map(({ headers }) => headers['stormbrake-attempt'])).toEqual(['1', '2']);
  });

  test.each([400, 401, 404, 409, 501])("%i is terminal, and is still got's HTTPError", async (status) => {
    const { url, requests } = await script(status);
    const error = await failure(createClient(quick)(url));
    expect(error).toBeInstanceOf(HTTPError);
    expect(error).toBeInstanceOf(TerminalError);
    expect(error).not.toBeInstanceOf(ExhaustedError);
    expect(error).toMatchObject({ code: 'ERR_NON_2XX_3XX_RESPONSE', reason: 'terminal', attempts: 1 });
    expect(requests).toHaveLength(1);
  });

  test('a reset, a cut body and a stall are each tried again', async () => {
    const cut = (req, res) => res.writeHead(200, { 'content-length': 10 }).write('abc', () => req.socket.destroy());
    const { url, requests } = await script(reset, cut, hang, 200);
    expect((await createClient({ ...quick, attemptTimeoutMs: 1500 })(url)).body).toBe('ok');
    expect(requests).toHaveLength(4);
  });

  test('a complete 200 followed by a reset is a success, with no further request or hook', async () => {
    const { url, requests } = await script((req, res) => res.end('ok', () => req.socket.resetAndDestroy()));
    const retries = [];
    const response = await createClient(quick)(url, { hooks: { beforeRetry: [(error) => void retries.push(error)] } });
    await until(() => requests[0].socket.destroyed);
    expect([response.body, requests.length, retries]).toEqual(['ok', 1, []]);
  });

  test("an unparsable body and a hook's error are not", async () => {
    const { url, requests } = await script(200);
    const client = createClient(quick);
    const thrower = () => Promise.reject(Object.assign(new Error('mine'), { code: 'ECONNRESET' }));
    expect(await failure(client(url, { responseType: 'json' }))).toMatchObject({
      name: 'ParseError',
      reason: 'terminal',
    });
    expect(await failure(client(url, { hooks: { afterResponse: [thrower] } }))).toMatchObject({ reason: 'terminal' });
    const early = await failure(client(url, { hooks: { beforeRequest: [thrower] } }));
    expect(early).toMatchObject({ reason: 'terminal', attempts: 0, mayHaveRun: false });
    expect(requests).toHaveLength(2);
  });

  test('the last response is kept, its body seen by hooks, and the connection reused', async () => {
    const { url, requests } = await script(reply(503, { 'content-type': 'application/json' }, '{"busy":true}'));
    const seen = [];
    const hooks = { beforeRetry: [(error) => void seen.push(error.response.body)] };
    const error = await failure(createClient(quick)(url, { responseType: 'json', hooks }));
    expect(error).toBeInstanceOf(ExhaustedError);
    expect(error).toMatchObject({ reason: 'attempts', attempts: 4, class: 'overloaded' });
    expect([...seen, error.response.body].map((body) => JSON.stringify(body))).toEqual(Array(4).fill('{"busy":true}'));
    expect(new Set(requests.map(({ socket }) => socket)).size).toBe(1);
  });
});

describe("the server's word", () => {
  test.each([
    ['a fraction of a second', { 'retry-after': '0.25' }, 250],
    ['milliseconds', { 'retry-after-ms': '120' }, 120],
    ['zero', { 'retry-after': '0' }, 0],
    ['a negative number', { 'retry-after': '-2' }, 0],
  ])('a hint of %s is a floor', async (_name, headers, floorMs) => {
    const { url, requests } = await script(reply(429, headers), 200);
    await createClient(quick)(url);
    expect(requests[1].atMs - requests[0].atMs).toBeGreaterThanOrEqual(floorMs);
    expect(requests[1].headers['stormbrake-after']).toBe('refusal');
  });

  test.each(['50', '400000', '2147484', '8888888888', '9'.repeat(60)])(
    'a hint of %s s stops the call at once',
    async (hint) => {
      const { url, requests } = await script(reply(429, { 'retry-after': hint }), 200);
      const error = await failure(createClient({ deadlineMs: 10_000 })(url));
      expect(error).toMatchObject({ reason: 'deadline', timer: 'wait', attempts: 1 });
      expect(error.retryAfterMs).toBeGreaterThanOrEqual(50_000);
      expect(error.message).toContain(`the server asked for a ${error.retryAfterMs} ms wait`);
      expect(requests).toHaveLength(1);
    },
  );

  test('of two Retry-After lines, the longer holds', async () => {
    const { url } = await script(reply(503, { 'retry-after': ['60', '90'] }));
    expect((await failure(createClient()(url))).retryAfterMs).toBe(90_000);
  });

  test('"do not retry" stops the call', async () => {
    const { url } = await script(reply(503, { 'x-should-retry': 'false' }));
    expect(await failure(createClient(quick)(url))).toMatchObject({ reason: 'server-said-no', attempts: 1 });
  });

  test('waiting for a quota gets more attempts, and spends no budget', async () => {
    const { url } = await script(reply(429, { 'retry-after-ms': '1' }));
    const client = createClient({ ...quick, budget: { initial: 0 } });
    expect(await failure(client(url))).toMatchObject({ reason: 'attempts', attempts: 10, class: 'throttled' });
  });
});

describe('limits on attempts', () => {
  test.each([
    ['maxAttempts', () => createClient({ ...quick, maxAttempts: 2 }), 2],
    ["got's default limit, set by the user", () => createClient(quick).extend({ retry: { limit: 2 } }), 3],
    ['a limit of 0', () => createClient(quick).extend({ retry: { limit: 0 } }), 1],
    [
      'a limit on an instance that extends ours',
      () => got.extend({ retry: { limit: 1 } }).extend(createClient(quick)),
      2,
    ],
    ['the lower of two limits', () => createClient({ ...quick, maxAttempts: 2 }).extend({ retry: { limit: 5 } }), 2],
    [
      'a limit whose child sets only methods',
      () =>
        createClient({ ...quick, budget: false })
          .extend({ retry: { limit: 5 } })
          .extend({ retry: { methods: ['GET'] } }),
      6,
    ],
    ['the context', () => createClient(quick).extend({ context: { maxAttempts: 3 } }), 3],
  ])('%s is a ceiling, for faults and quotas alike', async (_name, make, ceiling) => {
    for (const step of [500, reply(429, { 'retry-after-ms': '1' })]) {
      const { url, requests } = await script(step);
      expect(await failure(make()(url))).toMatchObject({ reason: 'attempts', attempts: ceiling });
      expect(requests).toHaveLength(ceiling);
    }
  });

  test("got's lists, maxRetryAfter and backoffLimit are honoured", async () => {
    const attempts = async (step, retry, method = 'GET') =>
      (await failure(createClient(quick)((await script(step)).url, { retry, method }))).attempts;
    expect(await attempts(500, { statusCodes: [404] })).toBe(1);
    expect(await attempts(404, { statusCodes: [404] })).toBe(4);
    expect(await attempts(500, { methods: ['PUT'] })).toBe(1);
    expect(await attempts(500, { methods: ['POST'] }, 'POST')).toBe(4);
    expect(await attempts(reset, { errorCodes: ['EPIPE'] })).toBe(1);
    expect(await attempts(reply(503, { 'retry-after': '2' }), { maxRetryAfter: 1000 })).toBe(1);

    const slow = createClient({ backoff: { baseMs: 20_000 }, deadlineMs: 5000 });
    expect((await slow((await script(500, 200)).url, { retry: { backoffLimit: 5 } })).body).toBe('ok');
  });

  test('the budget denies retries once spent, never first attempts, and is per destination', async () => {
    const [down, other] = [await script(500), await script(500, 200)];
    const client = createClient({ ...quick, budget: { initial: 2 }, maxParked: 0 });
    expect(await failure(client(down.url))).toMatchObject({ reason: 'budget', attempts: 3 });
    expect(await failure(client.extend({})(down.url))).toMatchObject({ reason: 'budget', attempts: 1 });
    expect((await client(other.url)).body).toBe('ok');
  });

  test('shadow mode lets the budget pass, can be switched, and keeps the limit on attempts', async () => {
    const { url } = await script(500);
    let mode = 'shadow';
    const client = createClient({ ...quick, budget: { initial: 0 }, maxParked: 0, mode: () => mode });
    expect(await failure(client(url))).toMatchObject({ reason: 'attempts', attempts: 4 });
    expect(await failure(client.post(url))).toMatchObject({ reason: 'unsafe-write' });
    mode = 'enforce';
    expect(await failure(client(url))).toMatchObject({ reason: 'budget', attempts: 1 });
  });

  test('named destinations share a budget and have their own options', async () => {
    const [one, two, plain] = [await script(500), await script(500), await script(500)];
    const api = { origin: [one.url, two.url], budget: { initial: 1 }, maxParked: 0 };
    const client = createClient({ ...quick, destinations: { api, [`${plain.url}/`]: { maxAttempts: 2 } } });
    expect(await failure(client(one.url))).toMatchObject({ reason: 'budget', attempts: 2 });
    expect(await failure(client(two.url))).toMatchObject({ reason: 'budget', attempts: 1 });
    expect(await failure(client(plain.url))).toMatchObject({ reason: 'attempts', attempts: 2 });
  });
});

describe('one retry loop', () => {
  test.each([
    ['got.extend(client)', () => got.extend(createClient(quick))],
    ['client.extend(got)', () => createClient(quick).extend(got)],
    ['a client that extends itself', () => [createClient(quick)].map((client) => client.extend(client))[0]],
    ['a client that extends another', () => createClient({ maxAttempts: 9 }).extend(createClient(quick))],
    [
      'a handler around it',
      () => got.extend({ handlers: [async (options, next) => next(options)] }, createClient(quick)),
    ],
    [
      'a handler inside it',
      () => createClient(quick).extend({ handlers: [async (options, next) => next(await options)] }),
    ],
  ])('%s makes 4 attempts', async (_name, make) => {
    const { url, requests } = await script(500);
    expect(await failure(make()(url))).toMatchObject({ reason: 'attempts', attempts: 4 });
    expect(requests).toHaveLength(4);
  });

  test("a nested call's failure is not retried by the call around it", async () => {
    const [outer, inner] = [await script(200), await script(503)];
    const client = createClient({ ...quick, budget: false });
    const refresh = async () => void (await client(inner.url));
    const error = await failure(client(outer.url, { hooks: { beforeRequest: [refresh] } }));
    expect(error).toMatchObject({ reason: 'attempts' });
    expect([outer.requests.length, inner.requests.length]).toEqual([0, 4]);
  });
});

describe('classify', () => {
  test('overrides a class either way', async () => {
    const classify = ({ response }) => ({ 404: 'transient', 503: 'terminal' })[response?.statusCode];
    const client = createClient({ ...quick, classify });
    expect((await client((await script(404, 200)).url)).body).toBe('ok');
    expect(await failure(client((await script(503)).url))).toMatchObject({ reason: 'terminal', attempts: 1 });
  });

  test('can find a limit inside a 200', async () => {
    const { url, requests } = await script(reply(200, { 'retry-after-ms': '30' }, 'RATE_LIMITED'), 200);
    const classify = ({ response }) => (response?.body === 'RATE_LIMITED' ? 'throttled' : undefined);
    expect((await createClient({ ...quick, classify })(url)).body).toBe('ok');
    expect(requests[1].atMs - requests[0].atMs).toBeGreaterThanOrEqual(30);
  });

  test('that returns nonsense fails the call by name', async () => {
    const error = await failure(createClient({ classify: () => 'retry' }).post((await script(500)).url));
    expect(error).toMatchObject({ reason: 'terminal', mayHaveRun: true });
    expect(error.message).toContain("classify returned 'retry'");
  });
});

describe('ending a wait', () => {
  const longWait = reply(503, { 'retry-after': '15' });

  test('an abort ends it at once, and leaves no listener', async () => {
    const { url, requests } = await script(longWait);
    const controller = new AbortController();
    const hooks = { afterResponse: [(response) => setTimeout(() => controller.abort(), 20) && response] };
    const error = await failure(createClient({ deadlineMs: 60_000 })(url, { signal: controller.signal, hooks }));
    expect(error).toMatchObject({ name: 'AbortError', reason: 'aborted', attempts: 1 });
    expect(error).not.toBeInstanceOf(ExhaustedError);
    expect(error).not.toBeInstanceOf(TerminalError);
    expect([requests.length, getEventListeners(controller.signal, 'abort')]).toEqual([1, []]);
  });

  test("AbortSignal.timeout is the caller's abort, not a timeout to retry", async () => {
    const { url } = await script(hang);
    const error = await failure(createClient(quick)(url, { signal: AbortSignal.timeout(50) }));
    expect(error).toMatchObject({ reason: 'aborted', attempts: 1 });
  });

  test('a call that is aborted already sends nothing', async () => {
    const error = await failure(createClient().post(await closedPort(), { signal: AbortSignal.abort() }));
    expect(error).toMatchObject({ reason: 'aborted', attempts: 0, mayHaveRun: false });
  });

  test('20 attempts on one signal leave no listener', async () => {
    const { signal } = new AbortController();
    const client = createClient({ ...quick, maxAttempts: 20, budget: false, shutdown: signal });
    expect((await failure(client((await script(500)).url, { signal }))).attempts).toBe(20);
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  });

  test('a shutdown ends every wait with the last error, and later calls get one attempt', async () => {
    const { url, requests } = await script(longWait);
    const controller = new AbortController();
    const client = createClient({ deadlineMs: 60_000, shutdown: controller.signal });
    const calls = Array.from({ length: 12 }, () => failure(client(url)));
    await until(() => requests.length === 12);
    controller.abort();
    for (const error of [...(await Promise.all(calls)), await failure(client(url))]) {
      expect(error).toBeInstanceOf(HTTPError);
      expect(error).toBeInstanceOf(ExhaustedError);
      expect(error).toMatchObject({ reason: 'shutdown', attempts: 1, retryAfterMs: 15_000 });
    }
    expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
  });
});
