import { memoryStore, rateLimit } from 'stormbrake/express';
import { parseList } from 'structured-headers';
import request from 'supertest';
import { EXPRESSES, serveWith, useWarnings } from '../support/express.js';
import { listen } from '../support/server.js';

const HOUR = { limit: 1, windowMs: 3_600_000 };
const members = (field) => parseList(field).map(([name, parameters]) => [name, Object.fromEntries(parameters)]);

const warnings = useWarnings();

describe.each(EXPRESSES)('%s', (_name, express) => {
  const serve = (...middleware) => serveWith(express, ...middleware);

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

  test.each<any>([
    ['local', [200, 429, 200, 429]],
    ['allow', [200, 429, 200, 200]],
    ['refuse', [200, 429, 503, 503]],
  ])('waits for a store that answers later, and when it fails does %s', async (whenStoreFails, expected) => {
    const limiter = (quota) => {
      const inner = memoryStore().limiter(quota);
      return {
        take: async (key, cost, limit) =>
          key === 'key:down' ? Promise.reject(new Error('down')) : inner.take(key, cost, limit),
      };
    };
    const store: any = { limiter };
    const { api } = await serve(rateLimit({ ...HOUR, key: (req) => req.get('x-key'), store, whenStoreFails }));
    expect(await statuses(api, 'x-key', ['a', 'a', 'down', 'down'])).toEqual(expected);
  });

  test.each<any>([
    [false, 'X-Forwarded-For', /'trust proxy' is off/],
    [true, 'X-Forwarded-For', /'trust proxy' is true/],
    [1, 'Forwarded', /reads only X-Forwarded-For/],
  ])("reports once that 'trust proxy' %j does not fit %s", async (trust, header, message) => {
    const { app, api } = await serve(rateLimit(HOUR));
    app.set('trust proxy', trust);
    await statuses(api, header, [undefined, '192.0.2.1', '192.0.2.2']);
    expect(warnings).toEqual([expect.stringMatching(message)]);
  });

  test('says nothing about a proxy that is trusted by its hop count', async () => {
    const { app, api } = await serve(rateLimit(HOUR));
    app.set('trust proxy', 1);
    expect(await statuses(api, 'X-Forwarded-For', ['192.0.2.9, 192.0.2.1', '192.0.2.8, 192.0.2.1'])).toEqual([
      200, 429,
    ]);
    expect(warnings).toEqual([]);
  });

  describe.each(['token-bucket', 'sliding-window', 'fixed-window'] as const)('%s', (algorithm) => {
    test('charges a cost, and nothing for a refusal or a free request', async () => {
      const { api } = await serve(
        rateLimit({ ...HOUR, algorithm, limit: 5, cost: (req) => Number(req.get('x-cost')) }),
      );
      expect(await statuses(api, 'x-cost', ['3', '3', '1.5', '1', '0'])).toEqual([200, 429, 200, 429, 200]);
    });

    test('gives each plan its limit, at once when the plan changes', async () => {
      const limits = { none: 0, free: 1, pro: 3, staff: Infinity };
      const { api } = await serve(
        rateLimit({ ...HOUR, algorithm, limit: (req) => limits[req.get('x-plan') as string] }),
      );
      const plans = ['none', 'free', 'free', 'pro', 'pro', 'pro', 'staff', 'free'];
      expect(await statuses(api, 'x-plan', plans)).toEqual([429, 200, 429, 200, 200, 429, 200, 429]);
    });

    test('counts only failures when successes are refunded', async () => {
      const limiter = rateLimit({ ...HOUR, algorithm, refund: (_req, res) => res.statusCode < 400 });
      const { api } = await serve(limiter, (req, res) => res.sendStatus(Number(req.get('x-status'))));
      expect(await statuses(api, 'x-status', ['200', '200', '401', '200'])).toEqual([200, 200, 401, 429]);
    });

    test('charges a list of policies all or none, and waits for the slowest', async () => {
      const key = (req) => req.get('x-key');
      const day = { name: 'day', algorithm, limit: 2, windowMs: 86_400_000 };
      const { api } = await serve(rateLimit([day, { ...HOUR, name: 'user', algorithm, key }]));
      expect(await statuses(api, 'x-key', ['a', 'a', 'a', 'b'])).toEqual([200, 429, 429, 200]);
      const { headers, body } = await api.get('/').set('x-key', 'a').expect(429);
      expect(body['violated-policies']).toEqual(['day', 'user']);
      expect(Number(headers['retry-after'])).toBeGreaterThan(40_000);
    });
  });

  test('names no wait for a request that could never fit', async () => {
    const { api } = await serve(rateLimit({ ...HOUR, cost: () => 2 }));
    const { headers } = await api.get('/').expect(429).expect('X-Should-Retry', 'false');
    expect(headers).not.toHaveProperty('retry-after');
  });

  test('waits also for an earlier limiter whose last unit the refused request took', async () => {
    const { api } = await serve(rateLimit({ limit: 2, windowMs: 86_400_000 }), rateLimit(HOUR));
    await api.get('/');
    expect(Number((await api.get('/').expect(429)).headers['retry-after'])).toBeGreaterThan(40_000);
  });

  test('charges once when it is mounted twice', async () => {
    const limiter = rateLimit(HOUR);
    const { api } = await serve(limiter, express.Router().use(limiter));
    expect(await statuses(api, 'x-none', [undefined, undefined])).toEqual([200, 429]);
  });

  test('neither counts nor refuses what is skipped', async () => {
    const { api } = await serve(rateLimit({ ...HOUR, skip: (req) => req.get('x-skip') === 'y' }));
    expect(await statuses(api, 'x-skip', ['y', 'n', 'y', 'n'])).toEqual([200, 200, 200, 429]);
  });

  test.each<any>([
    ['skip', async () => false, 'a promise'],
    ['cost', () => Number.NaN, 'NaN'],
    ['cost', () => -1, '-1'],
    ['limit', () => undefined, 'undefined'],
  ])('reports a %s function that returns the wrong thing', async (option, callback, found) => {
    const { api } = await serve(rateLimit({ ...HOUR, [option]: callback }));
    await api.get('/').expect(500, new RegExp(`"${option}" returned ${found}`));
  });

  test('sends the legacy headers on request, for the policy with least left', async () => {
    const legacy = { legacyHeaders: true, standardHeaders: false, algorithm: 'fixed-window' } as const;
    const { api } = await serve(rateLimit([2, 9].map((limit) => ({ ...HOUR, ...legacy, limit }))));
    const { headers } = await api.get('/').expect('X-RateLimit-Limit', '2').expect('X-RateLimit-Remaining', '1');
    expect(Math.abs(Number(headers['x-ratelimit-reset']) - Date.now() / 1000 - 3600)).toBeLessThan(30);
    expect(headers).not.toHaveProperty('ratelimit');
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

test('warns when two unnamed limiters would share counts by accident', () => {
  const store = memoryStore();
  for (const name of [undefined, 'login', 'login']) rateLimit({ ...HOUR, store, name });
  expect(warnings).toEqual([]);
  rateLimit({ ...HOUR, store });
  expect(warnings).toEqual([expect.stringContaining('STORMBRAKE_SHARED_QUOTA')]);
});

test.each([
  [{ ...HOUR, algorithm: 'concurrency' }, "'concurrency' has no window"],
  [{ limit: 1, algorithm: 'concurrency', refund: () => true }, 'option "refund"'],
  [{ ...HOUR, cost: 2 }, 'option "cost" is 2, but it must be no more than the limit'],
  [[], 'the list has 0 policies'],
  [[HOUR, { limit: 1 }], 'rateLimit(), policy 2: option "windowMs"'],
  [{ limit: 0, windowMs: 1 }, 'rateLimit(): option "limit" is 0, but it must be a whole number'],
  [{ limit: 1 }, 'option "windowMs" is undefined'],
  [{ ...HOUR, max: 5 }, 'option "max" is 5, but it must be left out'],
  [{ ...HOUR, name: 'a"b' }, 'option "name"'],
  [{ ...HOUR, store: {} }, 'option "store" is {}, but it must be a store'],
  [undefined, 'the options argument is undefined'],
])('refuses the options %j', (options, message) => {
  expect(() => rateLimit(options as any)).toThrow(message);
});
