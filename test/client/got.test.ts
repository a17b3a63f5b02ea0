import http from 'node:http';
import http2 from 'node:http2';
import { HTTPError } from 'got';
import { createClient } from 'stormbrake';
import { closedPort, failure, hang, quick, reply, script, scriptListener } from '../support/script.js';
import { listen, until } from '../support/server.js';
import { certificate } from '../support/tls.js';

const client = () => createClient(quick);
const json = (value, headers = {}) => reply(200, headers, JSON.stringify(value));

test('extend, prefixUrl, json() and resolveBodyOnly', async () => {
  const { url, requests } = await script(503, json({ a: 1 }));
  const api = createClient({ ...quick, caller: 'orders' }).extend({ prefixUrl: url, headers: { 'x-team': 'a' } });
  expect(await api.get('items').json()).toEqual({ a: 1 });
  expect(requests[1].headers).toMatchObject({
    accept: 'application/json',
    'x-team': 'a',
    'stormbrake-caller': 'orders',
  });
  expect(await api('items', { resolveBodyOnly: true, responseType: 'json' })).toEqual({ a: 1 });
});

test('json() and on() reject with the marked error, and leave no rejection unhandled', async () => {
  const { url } = await script(404);
  let seen = 0;
  const promise = client()(url).on('request', () => seen++);
  expect(await failure(promise.json())).toMatchObject({ reason: 'terminal' });
  expect(seen).toBe(1);
});

test('cancel() works where got has it, and is not invented where it has not', async () => {
  const { url, requests } = await script(hang);
  const controller = new AbortController();
  const promise = client()(url, { signal: controller.signal });
  await until(() => requests.length === 1);
  if ('cancel' in promise) promise.cancel();
  else controller.abort();
  expect(await failure(promise)).toMatchObject({ reason: 'aborted', attempts: 1 });
});

test('throwHttpErrors: false retries, then resolves with the last response', async () => {
  const { url, requests } = await script(500, 503);
  expect((await client()(url, { throwHttpErrors: false })).statusCode).toBe(503);
  expect(requests).toHaveLength(4);
});

test.each([
  ['links', {}],
  [
    'reused options',
    {
      paginate: ({ response }) =>
        response.headers.link ? Object.assign(response.request.options, { url: new URL('/2', response.url) }) : false,
    },
  ],
])('paginate by %s gives each page its own attempts', async (_name, pagination) => {
  const { url, requests } = await script(500, 500, json([1], { link: '</2>; rel="next"' }), 500, 500, json([2]));
  expect(await client().paginate.all(url, { pagination })).toEqual([1, 2]);
  expect(requests.map(({ headers }) => headers['stormbrake-attempt']).join('')).toBe('123123');
});

test('each page of a POST pagination has its own key', async () => {
  const { url, requests } = await script(json([1], { link: '</2>; rel="next"' }), json([2]));
  await client().paginate.all(url, { method: 'POST', json: {} });
  expect(new Set(requests.map(({ headers }) => headers['idempotency-key'])).size).toBe(2);
});

test("user hooks run in got's order, and beforeError sees the reason", async () => {
  const log = [];
  const note = (name) => [(value) => log.push(name) && (name.startsWith('beforeRe') ? undefined : value)];
  const hooks = {
    beforeRequest: note('beforeRequest'),
    afterResponse: note('afterResponse'),
    beforeRetry: note('beforeRetry'),
  };
  const beforeError = [(error) => Object.assign(error, { seen: error.reason })];
  const error = await failure(client()((await script(503, 404)).url, { hooks: { ...hooks, beforeError } }));
  expect(log).toEqual(['beforeRequest', 'afterResponse', 'beforeRetry', 'beforeRequest', 'afterResponse']);
  expect(error.seen).toBe('terminal');
});

describe('retryWithMergedOptions', () => {
  const refresh = (preserveHooks) => ({
    afterResponse: [
      (response, retry) =>
        response.statusCode === 401 ? retry({ headers: { token: 'new' }, preserveHooks }) : response,
    ],
  });

  test('resends even a POST at once, with no budget', async () => {
    const { url, requests } = await script(401, 200);
    await createClient({ budget: { initial: 0 } }).post(url, { json: { n: 1 }, hooks: refresh(false) });
    expect(requests[1]).toMatchObject({ body: '{"n":1}', headers: { token: 'new' } });
  });

  test('cannot lift the limit on attempts', async () => {
    const { url, requests } = await script(401);
    const error = await failure(client()(url, { hooks: refresh(true) }));
    expect(error).toBeInstanceOf(HTTPError);
    expect([error.reason, requests.length]).toEqual(['attempts', 4]);
  });
});

describe('redirects', () => {
  const ours = ({ headers }) =>
    Object.keys(headers).filter((name) => /^stormbrake|^idempotency-key$|^baggage$/.test(name));

  test('keep our headers within an origin, and drop them, the key and baggage beyond it, on retries too', async () => {
    const abroad = await script(503, 200);
    const home = await script(reply(307, { location: '/here' }), reply(307, { location: abroad.url }));
    const headers = { 'idempotency-key': 'k', baggage: 'user=7' };
    await createClient({ ...quick, caller: 'me' }).put(home.url, { headers });
    expect(ours(home.requests[1])).toEqual(ours(home.requests[0]));
    expect(ours(home.requests[1])).toEqual(expect.arrayContaining(['stormbrake-caller', 'idempotency-key', 'baggage']));
    expect(abroad.requests.map(ours)).toEqual([[], []]);
  });

  test("use the target's own budget", async () => {
    const abroad = await script(503);
    const home = await script(reply(302, { location: abroad.url }));
    const api = createClient({ ...quick, destinations: { [abroad.url]: { budget: { initial: 1 } } } });
    expect(await failure(api(home.url))).toMatchObject({ reason: 'budget', attempts: 2 });
  });

  test('a destination can turn our headers off', async () => {
    const { url, requests } = await script(200);
    await createClient({ caller: 'me', destinations: { [url]: { headers: false } } }).post(url);
    expect(ours(requests[0])).toEqual([]);
  });
});

test("the user's agent and request function carry every attempt", async () => {
  const { url } = await script(503, 200);
  const agent = new http.Agent();
  const agents = [];
  const request = (target, options) => agents.push(options.agent) && http.request(target, options);
  await client()(url, { agent: { http: agent }, request });
  expect(agents).toEqual([agent, agent]);
});

test("a URL without a port goes to the agent's default port", async () => {
  const { url, requests } = await script(200);
  const agent = Object.assign(new http.Agent(), { defaultPort: Number(new URL(url).port) });
  const connect = agent.createConnection.bind(agent);
  agent.createConnection = (options, done) => {
    if (options.port !== agent.defaultPort) throw new Error(`Asked for port ${options.port}.`);
    return connect(options, done);
  };
  await client()('http://127.0.0.1/', { agent: { http: agent } });
  expect(requests[0].headers.host).toBe('127.0.0.1');
});

test('the cache answers without an attempt, and a miss is retried', async () => {
  const { url, requests } = await script(503, reply(200, { 'cache-control': 'max-age=60' }, 'fresh'));
  const cache = new Map();
  const api = client().extend({ cache });
  expect(await api(url)).toMatchObject({ body: 'fresh', isFromCache: false });
  await until(() => cache.size > 0);
  expect(await api(url)).toMatchObject({ body: 'fresh', isFromCache: true });
  expect(requests.map(({ headers }) => headers['stormbrake-attempt'])).toEqual(['1', '2']);
});

test('with retry.limit 0, a hook can still refresh a token, once', async () => {
  const refresh = (response, resend) =>
    response.statusCode === 401 ? resend({ headers: { token: 'new' } }) : response;
  const api = client().extend({ retry: { limit: 0 }, hooks: { afterResponse: [refresh] } });
  const [refreshed, failing] = [await script(401, 200), await script(401, 503)];
  expect((await api(refreshed.url)).body).toBe('ok');
  expect(await failure(api(failing.url))).toMatchObject({ reason: 'attempts', attempts: 2 });
});

describe('http2', () => {
  const sessions = new Set<any>();
  afterEach(() => {
    for (const session of sessions) session.destroy();
  });

  async function h2(...steps) {
    const tls = await certificate();
    const { listener, requests } = scriptListener(...steps);
    const server = http2.createSecureServer(tls, listener).on('session', (session) => sessions.add(session));
    const { url } = await listen(server, 'https');
    const api = createClient({ ...quick, attemptTimeoutMs: 2000, maxConcurrent: 1 }).extend({
      http2: true,
      https: { certificateAuthority: tls.cert },
    });
    return { url, api, requests };
  }

  test('a download that is destroyed frees its place', async () => {
    const { url, api } = await h2((_req, res) => res.write('part'), 200);
    const download = api.stream(url);
    await new Promise((resolve) => download.once('data', resolve));
    download.destroy();
    expect((await api(url, { context: { deadlineMs: 5000 } })).body).toBe('ok');
  });

  test.each([
    ['a 503', 503],
    ['a refused stream', (req) => req.stream.on('error', () => {}).close(http2.constants.NGHTTP2_REFUSED_STREAM)],
    ['a destroyed session', (req) => req.stream.session.destroy()],
    ['silence', hang],
  ])('a GET is retried after %s, and a POST is not', async (_name, step) => {
    const read = await h2(step, 200);
    expect(await read.api(read.url)).toMatchObject({ httpVersion: '2.0', body: 'ok' });
    expect(read.requests[1].headers['stormbrake-attempt']).toBe('2');

    const write = await h2(step, 200);
    expect(await failure(write.api.post(write.url, { body: 'x' }))).toMatchObject({
      reason: 'unsafe-write',
      mayHaveRun: true,
    });
  });

  test('a POST that could not connect did not run', async () => {
    const url = (await closedPort()).replace('http:', 'https:');
    expect(await failure(client().post(url, { http2: true }))).toMatchObject({ attempts: 4, mayHaveRun: false });
  });
});
