import { createServer, type Server } from 'node:http';
import express, { type ErrorRequestHandler, type Response } from 'express';
import { errorHandler, guard, idempotency, memoryStore, rateLimit } from 'stormbrake/express';
import { below, chance } from './chance.js';
import { accounted, SLOTS, soakClient } from './clients.js';
import { dealt, handlerFails, providerFails } from './faults.js';

export const state = {
  /** The provider's /orders route fails every request. */
  outage: false,
  /** The keys of the writes that have run in this leg. */
  writes: new Set<string>(),
  writtenTwice: 0,
  /** The most requests that /gather has held at once. */
  gathered: 0,
};

export function createProvider(): Server {
  return createServer((req, res) => {
    req.resume();
    if (state.outage && req.url?.startsWith('/orders')) {
      dealt.add('outage');
      res.writeHead(503).end();
    } else if (!providerFails(req, res)) {
      res.writeHead(200, chance(0.3) ? { ratelimit: `"default";r=${50 + below(500)};t=1` } : {}).end('{}');
    }
  });
}

/** Everything that is kept is bounded so tightly that the warm-up fills it. Growth after that is a leak. */
export function createService(provider: string): Server {
  const store = memoryStore({ maxKeys: 500 });
  const outbound = soakClient({ caller: 'service', store });
  const key = (req: express.Request) => req.get('x-tenant');
  const limit = (req: express.Request) => (key(req) === 'busy' ? 3 : 1e6);
  const abandonedMs = 300;
  const app = express();

  app.use(guard({ maxConcurrent: SLOTS, trust: () => true, group: (req) => req.get('x-group') }));
  app.use(
    rateLimit({ algorithm: 'concurrency', limit: SLOTS, key: () => 'all', abandonedMs, store, standardHeaders: false }),
  );
  app.use(
    rateLimit([
      { name: 'bucket', limit, windowMs: 100, key, store, refund: (_req, res) => res.statusCode >= 500 },
      { name: 'sliding', algorithm: 'sliding-window', limit, windowMs: 50, key, store },
      { name: 'fixed', algorithm: 'fixed-window', limit, windowMs: 50, key, store, cost: () => below(3) },
    ]),
  );

  app.get('/items/:id', (req, res) => {
    if (!handlerFails(req, res)) setTimeout(() => res.json({}), below(4));
  });

  app.get('/relay', async (_req, res) => {
    await accounted(() => outbound(`${provider}/orders/${below(1000)}`, { headers: { 'x-api-key': `${below(200)}` } }));
    res.json({});
  });

  const once = idempotency({ scope: () => 'all', store, ttlMs: 5000, leaseMs: 1000, abandonedMs });
  app.post('/orders', express.json(), once, (req, res) => {
    const written = res.locals.idempotency?.key;
    if (req.body.checked && state.writes.has(written)) state.writtenTwice++;
    state.writes.add(written);
    if (!handlerFails(req, res)) setTimeout(() => res.status(201).json(req.body), below(4));
  });

  const held = new Set<Response>();
  app.get('/gather', (_req, res) => {
    state.gathered = Math.max(state.gathered, held.add(res).size);
    setTimeout(() => held.delete(res) && res.json({}), 200);
  });

  app.use(errorHandler());
  // A caller that hangs up in mid-upload fails the body parser, which Express would print.
  const last: ErrorRequestHandler = (error, _req, res, _next) => {
    if (error.type !== 'request.aborted' && error.type !== 'stream.not.readable') process.emitWarning(error);
    res.destroy();
  };
  return createServer(app.use(last));
}
