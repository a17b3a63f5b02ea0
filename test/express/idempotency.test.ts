import { once } from 'node:events';
import { Readable } from 'node:stream';
import { createClient } from 'stormbrake';
import { guard, idempotency, memoryStore } from 'stormbrake/express';
import { EXPRESSES, serveWith, useWarnings } from '../support/express.js';
import { BYTES, keyed, open, serveKeyed } from '../support/idempotency.js';
import { until } from '../support/server.js';
import { useTelemetry } from '../support/telemetry.js';

const warnings = useWarnings();

describe.each(EXPRESSES)('%s', (_name, express) => {
  const serve = (parts = {}) => serveKeyed(express, parts);

  test('runs a write once, and marks the replay', async () => {
    const { post, runs } = await serve();
    const first = await post('k').send({ a: 1, b: { c: 2, d: 3 } });
    expect(first.headers).not.toHaveProperty('idempotent-replayed');
    await post('"k"')
      .send({ b: { d: 3, c: 2 }, a: 1 })
      .expect(201, { run: 1 })
      .expect('Idempotent-Replayed', 'true')
      .expect('ETag', first.headers.etag);
    await post('other').expect(201, { run: 2 });
    expect(runs[0].locals.idempotency).toEqual({ key: 'k', again: false });
  });

  test('runs it again once the key has expired', async () => {
    const { post } = await serve({ options: { ttlMs: 100 } });
    await until(async () => (await post()).body.run === 2);
  });

  test('answers 400 when `fingerprint` has nothing to say about a body', async () => {
    const { post } = await serve({ options: { fingerprint: (req) => req.get('content-digest') } });
    await post()
      .send({ n: 1 })
      .expect(400, /idempotency-body-undescribed/);
  });

  test('keeps scopes apart, however scope and key are cut', async () => {
    const { post } = await serve();
    await post('b:c').set('x-user', 'a').expect({ run: 1 });
    await post('c').set('x-user', 'a:b').expect({ run: 2 });
    await post('c').set('x-user', 'z').expect({ run: 3 });
  });

  test('answers 422 to another body, URL or method, and reveals nothing', async () => {
    const { api, post, runs } = await serve();
    await post().send({ n: 1 });
    for (const request of [
      post().send({ n: '1' }),
      post('k', '/?dry=1').send({ n: 1 }),
      api.patch('/').set('Idempotency-Key', 'k').send({ n: 1 }),
    ]) {
      expect((await request.expect(422)).body).toMatchObject({ status: 422, code: 'idempotency-mismatch' });
    }
    expect(runs).toHaveLength(1);
  });

  test('lets reads and unkeyed writes pass, unless a key is required', async () => {
    const [free, strict] = [await serve(), await serve({ options: { required: true } })];
    for (const run of [1, 2]) await free.api.post('/').expect({ run });
    for (const run of [1, 2]) await strict.api.get('/').set('Idempotency-Key', 'k').expect({ run });
    await strict.api.put('/').expect(201);
    await strict.api.post('/').expect(400, /idempotency-key-missing/);
  });

  test.each(['', '""', '"open', 'a, b', '"a", "b"', 'é', 'k'.repeat(256)])('answers 400 to the key %j', async (key) => {
    const { post, runs } = await serve();
    await post(key).expect(400, /idempotency-key-malformed/);
    expect(runs).toEqual([]);
  });

  describe('a handler that is slow', () => {
    /** Its first caller has hung up. `renewals` counts the lease's. */
    async function abandoned(options = {}, handler = (_req, _res) => {}) {
      const seen = { renewals: 0 };
      const records = (rules) => {
        const inner = memoryStore().records(rules);
        return { ...inner, renew: (claim) => ++seen.renewals && inner.renew(claim) };
      };
      const served = await serve({ options: { store: { records }, ...options }, handler });
      const request = open(served.url);
      await until(() => served.runs.length === 1);
      request.destroy();
      await once(served.runs[0], 'close');
      const becomes = (status) => until(async () => (await served.post()).status === status);
      return { ...served, seen, becomes };
    }

    test('holds its key past a hang-up and past its first lease, and its answer is kept', async () => {
      const { post, runs, seen } = await abandoned({ leaseMs: 600 });
      await until(() => seen.renewals > 3);
      await post()
        .expect(409, /idempotency-running/)
        .expect('Retry-After', '1');
      runs[0].status(201).location('/1').json({ late: true });
      await post().expect(201, { late: true }).expect('Location', '/1');
    });

    test('is in doubt after abandonedMs, is not run again, and may still answer', async () => {
      const { post, runs, becomes } = await abandoned({ leaseMs: 100, abandonedMs: 0 });
      await becomes(500);
      await post()
        .expect(500, /idempotency-outcome-unknown/)
        .expect('X-Should-Retry', 'false');
      runs[0].json({ late: true });
      await post().expect(200, { late: true });
      expect(runs).toHaveLength(1);
    });

    test("with whenUnknown: 'run' is taken over, and cannot overwrite the second answer", async () => {
      const handler = (_req, res) => res.locals.idempotency.again && res.status(201).send('second');
      const { post, runs, becomes } = await abandoned({ leaseMs: 100, abandonedMs: 0, whenUnknown: 'run' }, handler);
      await becomes(201);
      runs[0].send('first');
      await post().expect(201, 'second');
    });

    test('can still pipe its answer, for the retry', async () => {
      const { post, runs, becomes } = await abandoned();
      Readable.from(['a', 'b', 'c']).pipe(runs[0].type('text'));
      await becomes(200);
      await post().expect('abc');
    });

    test('leaves a marker when it ends short of its Content-Length', async () => {
      const { post, runs } = await abandoned();
      runs[0].set('Content-Length', '10').end('01234');
      await post().expect(410);
    });

    test('leaves a marker when its stream is cut, never half an answer', async () => {
      const { runs, becomes } = await abandoned({ leaseMs: 100 }, (_req, res) => res.write('half'));
      await becomes(410);
      expect(runs).toHaveLength(1);
    });
  });

  test('fails closed when the store fails or is full', async () => {
    const full = memoryStore({ maxRecords: 1 });
    full.records({ ttlMs: 1e6, leaseMs: 1e6, takeOver: false }).claim({ id: 'a', fingerprint: 'f', token: 't' });
    for (const store of [full, { records: () => ({ claim: () => Promise.reject(new Error('down')) }) }]) {
      const { post, runs } = await serve({ options: { store } });
      await post()
        .expect(503)
        .expect('Stormbrake-Refused', 'overload')
        .expect('Retry-After', /^[123]$/);
      expect(runs).toEqual([]);
    }
    expect(warnings).toEqual([expect.stringContaining('maxRecords')]);
  });

  describe('mounting', () => {
    const post = async (...handlers) => ({
      request: (await serveWith(express, ...handlers)).api.post('/').set('Idempotency-Key', 'k'),
    });
    const upload = (req, _res, next) => req.resume().on('end', () => Object.assign(req, { body: {} }) && next());

    test.each<any>([
      ['before the parser', () => [keyed(), express.json()], /Mount it after the body parser/],
      ['before authentication', () => [express.json(), keyed({ scope: (req) => req.user })], /after authentication/],
      ['twice', () => [express.json(), keyed(), keyed()], /mounted twice/],
      ['with an async fingerprint', () => [keyed({ fingerprint: async () => 1 })], /returned a promise/],
    ])('%s is an error', async (_how, handlers, message) => {
      await (await post(...handlers())).request.send({ n: 1 }).expect(500, message);
    });

    test("a body that the parser passed over, or one too deep to compare, is the caller's fault", async () => {
      await (await post(express.json(), keyed())).request.type('text').send('a').expect(415);
      expect(warnings).toEqual([expect.stringContaining('STORMBRAKE_MOUNTING')]);
      const deep = '['.repeat(40_000) + ']'.repeat(40_000);
      await (await post(express.json(), keyed())).request
        .type('json')
        .send(deep)
        .expect(400, /too-deep/);
    });

    test('an upload needs a fingerprint, which then decides', async () => {
      await (await post(upload, keyed())).request.attach('file', BYTES, 'a').expect(500, /"fingerprint"/);
      const mounted = [upload, keyed({ fingerprint: (req) => Buffer.from(req.get('x-digest')) })];
      for (const [sum, status] of Object.entries({ a: 200, b: 422 })) {
        await (await post(...mounted)).request.set('x-digest', sum).attach('file', BYTES, 'a').expect(status);
      }
    });
  });

  test("our client's resend of a write whose reply was lost gets the first answer", async () => {
    const handler = (req, res) => {
      req.socket.destroy();
      res.status(201).json({ id: 7 });
    };
    const { url, runs } = await serve({ before: [guard()], handler });
    expect(
      await createClient({ retryWrites: true })
        .post(url, { json: { n: 1 } })
        .json(),
    ).toEqual({ id: 7 });
    expect(runs).toHaveLength(1);
  });

  describe('telemetry', () => {
    const telemetry = useTelemetry();

    test('counts each result from zero, and names it on the span', async () => {
      const { post } = await serve();
      expect(await telemetry.points('stormbrake.server.idempotency', { result: 'unknown' })).toMatchObject([
        { value: 0 },
      ]);
      for (const n of [1, 1, 2]) await post().send({ n });
      await until(() => telemetry.spans.length === 3);
      const results = ['ran', 'replayed', 'mismatch'];
      expect(telemetry.spans.map(({ attributes }) => attributes['stormbrake.idempotency'])).toEqual(results);
      for (const result of results) expect(await telemetry.sum('stormbrake.server.idempotency', { result })).toBe(1);
    });
  });
});

test.each([
  [{}, 'idempotency(): option "scope" is undefined'],
  [{ scope: () => 'a', ttlMs: 5000, leaseMs: 6000 }, 'option "leaseMs" is 6000, but it must be no more than "ttlMs"'],
  [{ scope: () => 'a', store: {} }, 'option "store"'],
])('refuses the options %j', (options, message) => {
  expect(() => idempotency(options as any)).toThrow(message);
});
