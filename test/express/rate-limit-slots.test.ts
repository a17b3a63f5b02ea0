import { once } from 'node:events';
import net from 'node:net';
import { memoryStore, rateLimit } from 'stormbrake/express';
import { EXPRESSES, serveWith } from '../support/express.js';
import { until } from '../support/server.js';

describe.each(EXPRESSES)('%s', (_name, express) => {
  /** Requests to /hold stay in their handler. `slots` counts what the limiter took and gave back. */
  async function serve(options = {}, ...before) {
    const slots = { taken: 0, freed: 0 };
    const limiter = (quota) => {
      const inner: any = memoryStore().limiter(quota);
      return {
        take(...args) {
          const decision = inner.take(...args);
          slots.taken += Number(decision.allowed);
          return decision;
        },
        giveBack(...args) {
          slots.freed++;
          inner.giveBack(...args);
        },
      };
    };
    const held: any[] = [];
    const handler = (req, res, next) => {
      if (req.path === '/throw') throw new Error('broken');
      return req.path === '/hold' ? held.push(res) : next();
    };
    const limit = rateLimit({ algorithm: 'concurrency', limit: 2, store: { limiter } as any, ...options });
    const served = await serveWith(express, ...before, limit, handler);
    function hold(count = 1) {
      const socket = net.connect(served.server.address().port, '127.0.0.1').on('error', () => {});
      socket.write('GET /hold HTTP/1.1\r\nHost: test\r\n\r\n'.repeat(count));
      return socket;
    }
    return { ...served, slots, held, hold };
  }

  test('refuses beyond the limit with a wait, and admits again after an answer', async () => {
    const { api, held, hold, slots } = await serve();
    hold();
    hold();
    await until(() => held.length === 2);
    await api
      .get('/')
      .expect(429)
      .expect('Retry-After', '1')
      .expect('RateLimit-Policy', '"default";q=2;qu="concurrent-requests"');
    held[0].end();
    await until(() => slots.freed === 1);
    await api.get('/').expect(200);
  });

  test('frees the slot of a handler that throws', async () => {
    const { api, slots } = await serve();
    await api.get('/throw').expect(500);
    await until(() => slots.freed > 0);
    expect(slots).toEqual({ taken: 1, freed: 1 });
  });

  test('a hang-up frees nothing until the handler has answered, and then frees once', async () => {
    const { api, held, hold, slots } = await serve({ limit: 1 });
    const socket = hold();
    await until(() => held.length === 1);
    socket.destroy();
    await once(held[0], 'close');
    await api.get('/').expect(429);
    held[0].end();
    held[0].end();
    expect(slots).toEqual({ taken: 1, freed: 1 });
  });

  test('frees abandoned slots after abandonedMs, pipelined ones too, and not again at a late answer', async () => {
    const { held, hold, slots } = await serve({ abandonedMs: 10 });
    const socket = hold(2);
    await until(() => held.length === 2);
    socket.destroy();
    await until(() => slots.freed === 2);
    for (const res of held) res.end();
    expect(slots).toEqual({ taken: 2, freed: 2 });
  });

  test('a long pipeline adds one listener to its connection, and all its slots come back', async () => {
    const { held, hold, slots } = await serve({ limit: 30, abandonedMs: 10 });
    const socket = hold(30);
    await until(() => held.length === 30);
    const served = held[0].req.socket;
    expect(served.listenerCount('close')).toBeLessThan(served.getMaxListeners());
    socket.destroy();
    await until(() => slots.freed === 30);
  });

  test('frees the slot of a caller who left before the limiter was reached', async () => {
    const outlast = (req, res, next) => res.once('close', next) && req.socket.destroy();
    const { hold, slots } = await serve({ abandonedMs: 10 }, outlast);
    hold();
    await until(() => slots.freed > 0);
    expect(slots).toEqual({ taken: 1, freed: 1 });
  });

  test('gives the slot back at once when another policy of the list refuses', async () => {
    const policies = [
      { name: 'slots', algorithm: 'concurrency', limit: 1 },
      { name: 'hour', limit: 1, windowMs: 3_600_000 },
    ] as const;
    const { api } = await serveWith(express, rateLimit(policies));
    await api.get('/').expect(200);
    for (const _ of [1, 2]) expect((await api.get('/').expect(429)).body['violated-policies']).toEqual(['hour']);
  });
});
