// One service of web -> orders -> inventory, for explain.test.ts. The first segment of the path chooses what happens.
// It prints each call that it makes and each request that it gets, which is the truth that explain is held to.
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { HttpInstrumentation } from '@opentelemetry/instrumentation-http';
import { NodeSDK } from '@opentelemetry/sdk-node';

const { ROLE, CLIENT, PORT, DOWNSTREAM, CLOSED } = process.env;
const serviceName = `${CLIENT}-${ROLE}`;
const sdk = new NodeSDK({ serviceName, autoDetectResources: false, instrumentations: [new HttpInstrumentation()] });
sdk.start();
createRequire(import.meta.url)('node:http');
process.on('SIGTERM', () => sdk.shutdown().then(() => process.exit()));

const { default: express } = await import('express');
const app = express().use((req, _res, next) => {
  console.log(`got ${req.path.split('/')[1]}`);
  next();
});
let client = (await import('got')).default;
let errorHandler = (_error, _req, res, _next) => res.sendStatus(502);
if (CLIENT === 'stormbrake') {
  const middleware = await import('stormbrake/express');
  client = (await import('stormbrake')).createClient({ caller: serviceName, attemptTimeoutMs: 25_000, budget: false });
  app.use(middleware.guard());
  errorHandler = middleware.errorHandler();
}

function call(req, path = '', options = {}, base = DOWNSTREAM) {
  console.log(`called ${req.params.scene}`);
  return client(`${base}${req.path}${path}`, options);
}

const times = (count) => Array.from({ length: count }, (_, index) => index);
const ORDERS = {
  async healthy(req) {
    await Promise.all(times(4).map(() => call(req)));
    for (const page of times(4)) await call(req, `?page=${page}`);
    for (const cursor of times(4)) await call(req, '', { method: 'POST', json: { cursor } });
    while ((await call(req, '/job', { throwHttpErrors: false })).statusCode === 404) await sleep(50);
  },
  // Long enough that even on a busy machine each attempt arrives, and so is printed, before it is given up.
  slow: (req) => call(req, '', { timeout: { request: 1500 } }),
  down: (req) => call(req, '', {}, CLOSED),
};

const seen = new Map();
const INVENTORY = {
  healthy: (req, res, nth) => res.sendStatus(req.path.endsWith('/job') && nth < 4 ? 404 : 200),
  outage: (_req, res) => res.sendStatus(503),
  blip: (_req, res, nth) => res.sendStatus(nth === 1 ? 500 : 200),
  quota: (_req, res, nth) => res.set('Retry-After', '1').sendStatus(nth === 1 ? 429 : 200),
  slow: (_req, res) => setTimeout(() => res.sendStatus(200), 7500),
  reset: (req) => req.socket.destroy(),
};

app.all('/:scene/*rest', async (req, res) => {
  const { scene } = req.params;
  if (ROLE === 'inventory') {
    seen.set(req.path, (seen.get(req.path) ?? 0) + 1);
    return INVENTORY[scene](req, res, seen.get(req.path));
  }
  await ((ROLE === 'orders' && ORDERS[scene]) || call)(req);
  res.sendStatus(200);
});
app.use(errorHandler).listen(Number(PORT), '127.0.0.1');
