import { AsyncLocalStorage, createHook } from 'node:async_hooks';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { jest } from '@jest/globals';
import { trace } from '@opentelemetry/api';
import { guard, rateLimit } from 'stormbrake/express';
import request from 'supertest';
import { EXPRESSES, serveWith } from '../support/express.js';
import { listen, until } from '../support/server.js';
import { useTelemetry } from '../support/telemetry.js';
import { certificate } from '../support/tls.js';

const telemetry = useTelemetry();
const REQUESTS = 'stormbrake.server.requests';
const LIMIT = 'stormbrake.server.admission.limit';

describe.each(EXPRESSES)('on %s', (_name, express) => {
  /** A service whose handler holds every request until the test answers it. */
  async function holding(options, { before = [] as any[], after = [] as any[], tls = undefined as any } = {}) {
    const held: any[] = [];
    const ran: string[] = [];
    const arrived: any[] = [];
    const note = (_req, res, next) => arrived.push(res) && next();
    const app = express().use(note, ...before, guard(options), ...after, (req, res) => {
      ran.push(req.path);
      held.push(res);
    });
    const { url, server } = await listen(tls ? https.createServer(tls, app) : app, tls ? 'https' : 'http');
    return {
      ran,
      held,
      arrived,
      port: server.address().port,
      /** Resolves once the request has reached the guard. */
      async send(path, headers = {}, body?) {
        const count = arrived.length;
        const method = body ? 'POST' : 'GET';
        const sent = (tls ? https : http).request(url + path, { method, headers, ca: tls?.cert, agent: false });
        const answer = new Promise<any>((resolve) =>
          sent.on('response', (res) => resolve(res.resume())).on('error', resolve),
        );
        sent.end(body);
        await until(() => arrived.length > count);
        return { answer, hangUp: () => sent.destroy() };
      },
      /** Answers `count` requests, each as it gets to run. */
      async answer(count) {
        for (let done = 0; done < count; done++) {
          await until(() => held.length > 0);
          held.shift().end();
        }
      },
      running: (count) => until(() => held.length === count),
    };
  }

  test('waiting requests start by priority, first attempts before retries, and then in order', async () => {
    const service = await holding({ maxConcurrent: 1, trust: (req) => req.get('x-staff') === 'yes' });
    await service.send('/first');
    await service.send('/bulk', { 'Stormbrake-Priority': 'bulk' });
    await service.send('/retry', { 'Stormbrake-Attempt': '2' });
    await service.send('/plain');
    await service.send('/liar', { 'Stormbrake-Priority': 'critical' });
    await service.send('/critical', { 'Stormbrake-Priority': 'critical', 'x-staff': 'yes' });
    expect(service.ran).toEqual(['/first']);
    await service.answer(6);
    expect(service.ran).toEqual(['/first', '/critical', '/plain', '/liar', '/retry', '/bulk']);
  });

  test("the server's own priority outranks the default, and a header can still lower it", async () => {
    const service = await holding({
      maxConcurrent: 1,
      priority: (req) => (req.path === '/plain' ? undefined : 'critical'),
    });
    await service.send('/first');
    await service.send('/humble', { 'Stormbrake-Priority': 'bulk' });
    await service.send('/plain');
    await service.send('/pay');
    await service.answer(4);
    expect(service.ran).toEqual(['/first', '/pay', '/plain', '/humble']);
  });

  test('a full queue refuses its lowest priority with 503, and says that no handler ran', async () => {
    const service = await holding({ maxConcurrent: 1, maxQueue: 1 });
    await service.send('/first');
    await service.running(1);
    const bulk = await service.send('/bulk', { 'Stormbrake-Priority': 'bulk', 'Stormbrake-Call': 'c-1' });
    await service.send('/plain');
    const { statusCode, headers } = await bulk.answer;
    expect(statusCode).toBe(503);
    expect(headers).toMatchObject({ 'stormbrake-refused': 'overload;call="c-1"', 'cache-control': 'no-store' });
    expect(Number(headers['retry-after-ms'])).toBeGreaterThanOrEqual(1000);
    await service.answer(2);
    expect(service.ran).toEqual(['/first', '/plain']);

    await until(() => telemetry.spans.length === 3);
    expect(telemetry.spans[0].attributes).toMatchObject({
      'stormbrake.admission': 'refused',
      'stormbrake.refusal_reason': 'overload',
      'stormbrake.priority': 'bulk',
      'stormbrake.queue_ms': expect.any(Number),
    });
    expect(await telemetry.sum(REQUESTS, { admission: 'refused', reason: 'overload' })).toBe(1);
    expect(await telemetry.sum('stormbrake.server.queue.seconds')).toBeGreaterThanOrEqual(2);
    expect(await telemetry.sum(LIMIT, { group: 'default' })).toBe(1);
  });

  test('requests whose caller left, or whose time is up, never run', async () => {
    const service = await holding({ maxConcurrent: 1 });
    const spent = await service.send('/spent', { 'Stormbrake-Deadline-Ms': '0' });
    expect((await spent.answer).headers['stormbrake-refused']).toBe('expired');
    await service.send('/first');
    await service.running(1);
    (await service.send('/left')).hangUp();
    await until(async () => (await telemetry.sum(REQUESTS, { reason: 'expired' })) === 2);
    const hurried = await service.send('/hurried', { 'Stormbrake-Deadline-Ms': '50' });
    expect((await hurried.answer).statusCode).toBe(503);
    await service.send('/last');
    await service.answer(2);
    expect(service.ran).toEqual(['/first', '/last']);
    await until(() => telemetry.open.size === 0);
  });

  test('pipelined requests are dropped when their connection is lost', async () => {
    const service = await holding({ maxConcurrent: 1 });
    const socket = connect(service.port, '127.0.0.1');
    socket.write(['/a', '/b', '/c'].map((path) => `GET ${path} HTTP/1.1\r\nHost: x\r\n\r\n`).join(''));
    await until(() => service.arrived.length === 3 && service.ran.length === 1);
    socket.destroy();
    await until(() => telemetry.open.size === 0);
    await service.send('/last');
    await service.answer(2);
    expect(service.ran).toEqual(['/a', '/last']);
  });

  test('a hang-up does not free the place of a handler that is still at work', async () => {
    const service = await holding({ maxConcurrent: 1 });
    const first = await service.send('/first');
    await service.running(1);
    first.hangUp();
    await until(() => service.held[0].closed);
    const hurried = await service.send('/hurried', { 'Stormbrake-Deadline-Ms': '50' });
    expect((await hurried.answer).statusCode).toBe(503);
    await service.send('/last');
    await service.answer(2);
    expect(service.ran).toEqual(['/first', '/last']);
  });

  test('a stream frees its place with its headers', async () => {
    const service = await holding({ maxConcurrent: 1 });
    await service.send('/events');
    await service.send('/next');
    await service.running(1);
    service.held[0].flushHeaders();
    await service.running(2);
    expect(service.ran).toEqual(['/events', '/next']);
  });

  test('a waiting request that other middleware answers leaves the queue', async () => {
    const service = await holding({ maxConcurrent: 1 });
    await service.send('/first');
    const timedOut = await service.send('/timed-out');
    service.arrived[1].sendStatus(504);
    expect((await timedOut.answer).statusCode).toBe(504);
    await service.send('/last');
    await service.answer(2);
    expect(service.ran).toEqual(['/first', '/last']);
  });

  test("a quota's refusal and a thrown error both give the place back", async () => {
    const fail = () => {
      throw new Error('broken');
    };
    const { api } = await serveWith(
      express,
      guard({ maxConcurrent: 1 }),
      rateLimit({ limit: 2, windowMs: 600_000 }),
      fail,
    );
    const answers = await Promise.all([1, 2, 3, 4].map(() => api.get('/')));
    expect(answers.map(({ status }) => status).sort()).toEqual([429, 429, 500, 500]);
  });

  test('each group has its own places, and exempt routes need none', async () => {
    const service = await holding({ maxConcurrent: 1, group: (req) => req.path.split('/')[1] });
    for (const path of ['/db/1', '/db/2', '/mail/1', '/healthz', '/healthz']) await service.send(path);
    await service.running(4);
    expect(service.ran.toSorted()).toEqual(['/db/1', '/healthz', '/healthz', '/mail/1']);
    expect((await telemetry.points(LIMIT)).map((point) => point.attributes.group)).toEqual(
      expect.arrayContaining(['db', 'mail']),
    );
  });

  test('async context, the span and the body survive the queue, over TLS', async () => {
    const storage = new AsyncLocalStorage();
    const seen = {};
    const look = (req, _res, next) => {
      seen[req.path] = { store: storage.getStore(), span: trace.getActiveSpan(), body: req.body };
      next();
    };
    const service = await holding(
      { maxConcurrent: 1 },
      {
        before: [(req, _res, next) => storage.run(req.path, next)],
        after: [
          look,
          express.text({ type: () => true, limit: '1mb' }),
          (req, _res, next) => Object.assign(seen[req.path], { body: req.body }) && next(),
        ],
        tls: await certificate(),
      },
    );
    for (const path of ['/a', '/b', '/c']) await service.send(path, {}, path.repeat(100_000));
    await service.answer(3);
    for (const path of ['/a', '/b', '/c']) {
      expect(seen[path].store).toBe(path);
      expect(seen[path].span.attributes['url.path']).toBe(path);
      expect(seen[path].body === path.repeat(100_000)).toBe(true);
    }
  });

  test('shadow mode holds nothing and records what it would refuse, until it is switched', async () => {
    let mode = 'shadow';
    const service = await holding({ maxConcurrent: 1, maxQueue: 0, mode: () => mode });
    await service.send('/first');
    await service.send('/second');
    await service.send('/spent', { 'Stormbrake-Deadline-Ms': '0' });
    expect(service.ran).toEqual(['/first', '/second', '/spent']);
    mode = 'enforce';
    expect((await (await service.send('/third')).answer).statusCode).toBe(503);
    await service.answer(3);
    expect(await telemetry.sum(REQUESTS, { admission: 'would-refuse', reason: 'overload' })).toBe(1);
    expect(await telemetry.sum(REQUESTS, { admission: 'would-refuse', reason: 'expired' })).toBe(1);
  });

  test('a route that stops answering is closed but for probes, spares the others, and reopens on an answer', async () => {
    let hanging = false;
    let ran = 0;
    const { api } = await serveWith(express, guard(), (req, _res, next) => {
      if (req.path === '/db') ran++;
      if (!hanging || req.path !== '/db') next();
    });
    const get = (path) =>
      api
        .get(path)
        .set('Stormbrake-Deadline-Ms', '300')
        .timeout(600)
        .catch(() => ({}));
    for (let sent = 0; sent < 20; sent++) await Promise.all([get('/db'), get('/other')]);

    hanging = true;
    const volley = () => Promise.all(Array.from({ length: 20 }, () => get('/db')));
    await until(async () => (await volley()).some(({ status }) => status === 503));
    ran = 0;
    await volley();
    expect(ran).toBeLessThan(10);
    expect((await api.get('/other')).status).toBe(200);

    hanging = false;
    await until(async () => (await volley()).every(({ status }) => status === 200));
  });

  test("one caller's abandoned requests close a route to that caller alone", async () => {
    const { app, api } = await serveWith(express, guard(), (req, _res, next) => 'hang' in req.query || next());
    app.set('trust proxy', 'loopback');
    const get = (query, address) =>
      api.get(`/search${query}`).set({ 'X-Forwarded-For': address, 'Stormbrake-Deadline-Ms': '500' });
    const abandon = () =>
      get('?hang', '192.0.2.1')
        .timeout(600)
        .catch(() => ({}));
    for (let sent = 0; sent < 20; sent++) await get('', '192.0.2.1');
    await until(async () =>
      (await Promise.all(Array.from({ length: 20 }, abandon))).some(({ status }) => status === 503),
    );

    const answers = await Promise.all([abandon(), abandon(), get('', '192.0.2.2')]);
    expect(answers[2].status).toBe(200);
  });

  test('one guard mounted twice takes one place', async () => {
    const middleware = guard({ maxConcurrent: 1 });
    const { api } = await serveWith(express, middleware, middleware);
    expect((await api.get('/')).text).toBe('ok');
  });

  test('a request whose answer has already begun takes no place', async () => {
    const early = (req, res, next) => {
      if (req.path === '/early') res.flushHeaders();
      next();
    };
    const { api } = await serveWith(express, guard(), early, guard({ maxConcurrent: 1, maxQueue: 0 }), (_req, res) =>
      res.end(),
    );
    await api.get('/early');
    expect((await api.get('/')).status).toBe(200);
  });

  test('works under supertest, with fake timers', async () => {
    const app = express().use(guard({ maxConcurrent: 1 }), (_req, res) => process.nextTick(() => res.send('ok')));
    const { server } = await listen(app);
    jest.useFakeTimers({ doNotFake: ['nextTick'] });
    try {
      const answers = await Promise.all(Array.from({ length: 30 }, () => request(server).get('/')));
      expect(answers.map(({ text }) => text)).toEqual(Array(30).fill('ok'));
    } finally {
      jest.useRealTimers();
    }
  });

  test.each([
    [{ group: () => 7 }, 'option "group" returned 7, but it must return a string or undefined.'],
    [{ priority: () => 'high' }, `option "priority" returned a value of type string, but it must return 'critical'`],
    [{ trust: async () => false }, 'option "trust" returned a promise'],
    [{ exempt: async () => false }, 'option "exempt" returned a promise'],
  ])('a callback that returns the wrong thing is an error: %#', async (options, message) => {
    const { api } = await serveWith(express, guard(options as any));
    expect((await api.get('/').set('Stormbrake-Priority', 'critical')).text).toContain(message);
  });
});

test("the queue's timer does not keep the process alive", async () => {
  const held: any[] = [];
  const timers: any[] = [];
  const hook = createHook({ init: (_id, type, _trigger, timer) => void (type === 'Timeout' && timers.push(timer)) });
  const middleware = guard({ maxConcurrent: 1 });
  let arrived = 0;
  const watched = (req, res, next) => {
    if (++arrived === 2) hook.enable();
    middleware(req, res, next);
    hook.disable();
  };
  const { api } = await serveWith(EXPRESSES[0][1], watched, (_req, _res, next) => held.push(next));
  const first = api.get('/').then(({ text }) => text);
  await until(() => held.length === 1);
  const second = api.get('/').then(({ text }) => text);
  await until(() => arrived === 2);
  expect(timers.map((timer) => timer.hasRef())).toEqual([false]);
  held[0]();
  await until(() => held.length === 2);
  held[1]();
  expect(await Promise.all([first, second])).toEqual(['ok', 'ok']);
});

test.each([
  [{ maxConcurrent: 0 }, 'option "maxConcurrent" is 0, but it must be a whole number of at least 1.'],
  [{ maxQueue: -1 }, 'option "maxQueue" is -1, but it must be a whole number of at least 0.'],
  [{ group: 'db' }, `option "group" is 'db', but it must be a function.`],
])('refuses the options %j', (options, message) => {
  expect(() => guard(options as any)).toThrow(message);
});
