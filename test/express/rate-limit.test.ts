import express5 from 'express';
import express4 from 'express4';
import { memoryStore, rateLimit } from 'stormbrake/express';
import { parseList } from 'structured-headers';
import request from 'supertest';
import { listen } from '../support/server.js';

const HOUR = { limit: 1, windowMs: 3_600_000 };
const members = (field) => parseList(field).map(([name, parameters]) => [name, Object.fromEntries(parameters)]);

describe.each([
  ['Express 5', express5],
  ['Express 4', express4],
])('%s', (_name, express) => {
  async function serve(...middleware) {
    const app = express().use(...middleware, (_req, res) => res.send('ok'));
    app.use((error, _req, res, _next) => res.status(500).send(error.message));
    return { app, api: request((await listen(app)).url) };
  }

  async function statuses(api, header, values) {
    const seen: number[] = [];
    for (const value of values) seen.push((await api.get('/').set(value ? { [header]: value } : {})).status);
    return seen;
  }

  test('announces the quota, then refuses with a problem, a wait and proof that no handler ran', async () => {
    const { api } = await serve(rateLimit({ limit: 2, windowMs: 7_200_000 }));
    const first = await api.get('/').expect(200, 'ok');
    expect(members(first.headers['ratelimit-policy'])).toEqual([['default', { q: 2, w: 7200 }]]);
    expect(members(first.headers.ratelimit)).toEqual([['default', { a: 1, w: 3600, r: 1, t: 3600 }]]);
    await api.get('/').expect(200);

    const { headers, body } = await api.post('/').set('Stormbrake-Call', 'c-1').expect(429);
    const seconds = Math.ceil(Number(headers['retry-after-ms']) / 1000);
    expect(seconds).toBeGreaterThan(3500);
    expect(headers).toMatchObject({
      'retry-after': String(seconds),
      ratelimit: `"default";a=0;w=${seconds};r=0;t=${seconds}`,
      'stormbrake-refused': 'quota;call="c-1"',
      'cache-control': 'no-store',
      'content-type': 'application/problem+json',
    });
    expect(body).toMatchObject({ status: 429, 'violated-policies': ['default'] });
  });

  test('states a window of under a second as a rate in whole seconds', async () => {
    const { api } = await serve(rateLimit({ limit: 5, windowMs: 250 }));
    await api.get('/').expect('RateLimit-Policy', '"default";q=20;w=1');
  });

  test('ignores X-Forwarded-For unless a trusted hop set it', async () => {
    const { app, api } = await serve(rateLimit(HOUR));
    expect(await statuses(api, 'X-Forwarded-For', ['192.0.2.1', '192.0.2.2'])).toEqual([200, 429]);
    app.set('trust proxy', 'loopback');
    const addresses = ['192.0.2.1', '::ffff:192.0.2.1', '2001:db8::1', '2001:db8:0:ff::2'];
    expect(await statuses(api, 'X-Forwarded-For', addresses)).toEqual([200, 429, 200, 429]);
  });

  test('keys by the option, and by address when that gives nothing', async () => {
    const { api } = await serve(rateLimit({ ...HOUR, key: (req) => req.get('x-key') }));
    const keys = ['a', 'b', 'a', 'ip:127.0.0.1', undefined, undefined];
    expect(await statuses(api, 'x-key', keys)).toEqual([200, 200, 429, 200, 200, 429]);
  });

  test('reports a key that would put every caller in one bucket', async () => {
    const { api } = await serve(rateLimit({ ...HOUR, key: (async () => 'a') as any }));
    await api.get('/').expect(500, /"key" returned a promise/);
  });

  test('lists two limiters under different names, and blames the one that refused', async () => {
    const { api } = await serve(rateLimit({ ...HOUR, limit: 9 }), rateLimit(HOUR));
    await api.get('/');
    const { headers, body } = await api.get('/').expect(429);
    expect(members(headers.ratelimit).map(([name]) => name)).toEqual(['default', 'default-2']);
    expect(body['violated-policies']).toEqual(['default-2']);
  });

  test('in shadow mode counts but changes nothing, until it is switched', async () => {
    let mode: any = 'shadow';
    const { api } = await serve(rateLimit({ ...HOUR, mode: () => mode }));
    await api.get('/');
    expect((await api.get('/').expect(200)).headers).not.toHaveProperty('ratelimit');
    mode = 'enforce';
    await api.get('/').expect(429);
  });

  test('waits for a store that answers later, and passes its failure on', async () => {
    const remote = (quota) => {
      const limiter = memoryStore().limiter(quota);
      return {
        take: async (key, cost) => (key === 'key:down' ? Promise.reject(new Error('down')) : limiter.take(key, cost)),
      };
    };
    const { api } = await serve(rateLimit({ ...HOUR, key: (req) => req.get('x-key'), store: { limiter: remote } }));
    expect(await statuses(api, 'x-key', ['a', 'a', 'down'])).toEqual([200, 429, 500]);
  });

  test('does not claim that no handler ran when a route has already passed the request on', async () => {
    const app = express();
    app.post('/own', rateLimit(HOUR), (_req, res) => res.end());
    app.post('/after', (_req, _res, next) => next());
    app.use(rateLimit(HOUR), (_req, res) => res.end());
    const api = request((await listen(app)).url);
    for (const path of ['/own', '/after']) await api.post(path).expect(200);
    await api.post('/own').expect(429).expect('Stormbrake-Refused', 'quota');
    expect((await api.post('/after').expect(429)).headers).not.toHaveProperty('stormbrake-refused');
  });
});

test.each([
  [{ limit: 0, windowMs: 1 }, 'rateLimit(): option "limit" is 0, but it must be a whole number'],
  [{ limit: 1 }, 'option "windowMs" is undefined'],
  [{ ...HOUR, max: 5 }, 'option "max" is 5, but it must be left out'],
  [{ ...HOUR, name: 'a"b' }, 'option "name"'],
  [{ ...HOUR, store: {} }, 'option "store" is {}, but it must be a store'],
  [undefined, 'the options argument is undefined'],
])('refuses the options %j', (options, message) => {
  expect(() => rateLimit(options as any)).toThrow(message);
});
