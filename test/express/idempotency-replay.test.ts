import { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import compression from 'compression';
import { rateLimit } from 'stormbrake/express';
import { EXPRESSES, serveWith, useWarnings } from '../support/express.js';
import { BYTES, keyed, raw, serveKeyed } from '../support/idempotency.js';

const warnings = useWarnings();

describe.each(EXPRESSES)('%s', (_name, express) => {
  const serve = (parts = {}) => serveKeyed(express, parts);

  const ANSWERS = {
    JSON: (res) => res.json({ text: 'é€😀'.repeat(500) }),
    Buffer: (res) => res.send(BYTES),
    stream: (res) => Readable.from([BYTES, 'é', BYTES]).pipe(res),
    'encoded strings': (res) => {
      res.write('ff00', 'hex');
      res.end('é'.repeat(2000), 'latin1');
    },
    'a buffer that is filled again': (res) => {
      const chunk = new Uint8Array(2000).fill(1);
      res.write(chunk);
      res.flush?.();
      res.write('', () => setTimeout(() => chunk.fill(2) && res.end(), 50));
    },
  };

  describe.each<any>([
    ['alone', () => ({})],
    ['after compression', () => ({ before: [compression()] })],
    ['before compression', () => ({ after: [compression()] })],
  ])('%s', (place, mounting) => {
    const kinds = Object.keys(ANSWERS).filter((kind) => place === 'alone' || !kind.includes('again'));
    test.each(kinds)('replays %s byte for byte', async (kind) => {
      const handler = (_req, res) => ANSWERS[kind](res.status(202).type('text').location('/orders/1'));
      const { url, runs } = await serve({ ...mounting(), handler });
      const gzip = { 'Accept-Encoding': 'gzip' };
      const [first, second] = [await raw(url, gzip), await raw(url, gzip)];
      const decode = place === 'alone' ? (body) => body : gunzipSync;
      expect(decode(first.body).length).toBeGreaterThan(1999);
      expect(decode(second.body).equals(decode(first.body))).toBe(true);
      expect(second).toMatchObject({ status: 202, headers: { location: '/orders/1' } });
      for (const name of ['content-type', 'content-encoding']) expect(second.headers[name]).toBe(first.headers[name]);
      expect(runs).toHaveLength(1);
    });
  });

  test.each<any>([
    ['an object', { 'X-A': ['1', '2'] }],
    ['a flat list', ['X-A', '1', 'X-A', '2']],
  ])('replays headers given to writeHead as %s', async (_form, headers) => {
    const { app, post } = await serve({ handler: (_req, res) => res.writeHead(204, headers).end() });
    app.disable('x-powered-by');
    for (const _ of [1, 2]) await post().expect(204).expect('X-A', '1, 2');
  });

  test('replays no cookie, date or quota, and no header that earlier middleware sets', async () => {
    let requests = 0;
    const label = (_req, res, next) => res.set('X-Request-Id', String(++requests)) && next();
    const handler = (_req, res) => res.cookie('session', 'secret').set('Date', 'Thu, 01 Jan 2015 00:00:00 GMT').end();
    const { post } = await serve({ before: [label, rateLimit({ limit: 9, windowMs: 3_600_000 })], handler });
    await post();
    const { headers } = await post().expect('X-Request-Id', '2').expect('RateLimit', /r=7/);
    expect(headers).not.toHaveProperty('set-cookie');
    expect(headers.date).not.toContain('2015');
  });

  test.each<any>([
    ['an error', () => Buffer.from(undefined as any), 500],
    ['a write that throws', (_req, res) => res.end(42), 500],
    ["a dependency's 429", (_req, res) => res.set('Retry-After', '1').sendStatus(429), 429],
  ])('stores %s, and says that a retry will not help', async (_what, handler, status) => {
    const { post, runs } = await serve({ handler });
    const first = await post().expect(status);
    const { headers } = await post().expect(status, first.text).expect('X-Should-Retry', 'false');
    expect(headers).not.toHaveProperty('retry-after');
    expect(runs).toHaveLength(1);
  });

  test('does not store the refusal of a limiter that is mounted after it', async () => {
    let limit = 0;
    const { post } = await serve({ after: [rateLimit({ limit: () => limit, windowMs: 1000 })] });
    await post().expect(429);
    limit = 1;
    await post().expect(201, { run: 1 });
  });

  test('frees the key after a wrapped limiter on its route has refused', async () => {
    let limit = 0;
    const limiter = rateLimit({ limit: () => limit, windowMs: 1000 });
    const route = express.Router().post('/', keyed(), (req, res, next) => limiter(req, res, next));
    const { api } = await serveWith(express, route);
    await api.post('/').set('Idempotency-Key', 'k').expect(429);
    limit = 1;
    await api.post('/').set('Idempotency-Key', 'k').expect(200);
  });

  test('frees the key when `release` says so, and keeps it when that function fails', async () => {
    const release = (req, res) => (req.get('x-user') === 'odd' ? JSON.parse('{') : res.statusCode === 400);
    const handler = (req, res) => res.sendStatus(req.body.valid ? 201 : 400);
    const { post } = await serve({ options: { release }, handler });
    await post().send({ valid: false }).expect(400);
    await post().send({ valid: true }).expect(201);
    await post().set('x-user', 'odd').send({ valid: false }).expect(400);
    await post().set('x-user', 'odd').send({ valid: true }).expect(422);
    expect(warnings).toEqual([expect.stringContaining('option "release" failed')]);
  });

  test('an answer over the limit is sent whole, and leaves a marker', async () => {
    const handler = (req, res) => res.status(201).end(BYTES.subarray(0, Number(req.get('Idempotency-Key'))));
    const { url, post, runs } = await serve({ options: { maxAnswerBytes: 100 }, handler });
    for (const size of [100, 100, 101]) expect((await raw(url, { 'Idempotency-Key': size })).body).toHaveLength(size);
    expect((await post('101').expect(410)).body).toMatchObject({ 'original-status': 201 });
    expect(runs).toHaveLength(2);
  });
});
