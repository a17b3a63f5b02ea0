import type { RequestHandler } from 'express';
import type { QuotaAlgorithm } from 'stormbrake/express';
import type { Load, SteadyRow, Variant } from '../row.js';
import { startSdk } from './sdk.js';
import { expressRateLimit, type Mount, middleware, nothing, PLENTY, serving, WINDOW_MS } from './servers.js';

const OK = { status: 200 };

function shape(algorithm: QuotaAlgorithm): Variant {
  const windowMs = algorithm === 'concurrency' ? undefined : WINDOW_MS;
  return serving(async () => (await middleware()).rateLimit({ algorithm, limit: PLENTY, windowMs }), OK);
}

const instrumented =
  (mount: Mount): Mount =>
  () =>
    startSdk({ instrumented: true }).then(mount);

const parseJson = async (): Promise<RequestHandler> => (await import('express')).default.json({ limit: '2mb' });
const keyed: Mount = async () => [await parseJson(), (await middleware()).idempotency({ scope: () => 'tenant' })];

/** The handler echoes its body, so both the fingerprint and the stored answer are of that size. */
function writes(id: string, title: string, count: number, items: number): SteadyRow {
  const body = JSON.stringify(Array.from({ length: items }, (_, index) => ({ id: 1e6 + index, name: 'x'.repeat(26) })));
  const post = (key: (serial: number) => number, proof = ''): Load => ({
    status: 201,
    method: 'POST',
    body,
    proof,
    headers: (serial) => `idempotency-key: order-${key(serial)}\r\n`,
  });
  const fresh = post((serial) => serial);
  const echo: RequestHandler = (req, res) => void res.status(201).json(req.body);
  const variants = {
    'Express and express.json()': serving(parseJson, fresh, echo),
    'stormbrake, a new key': serving(keyed, fresh, echo),
    'stormbrake, a replay': serving(
      keyed,
      post(() => 0, 'replayed'),
      echo,
    ),
  };
  return { id, title, count, variants };
}

export const REQUEST_ROWS: readonly SteadyRow[] = [
  {
    id: 'shapes',
    title: 'The other algorithms of `rateLimit()`, admitting',
    count: 1600,
    variants: {
      'bare Express': serving(nothing, OK),
      'sliding-window': shape('sliding-window'),
      'fixed-window': shape('fixed-window'),
      concurrency: shape('concurrency'),
    },
  },
  {
    id: 'served-traced',
    title: 'Middleware in a server that has an SDK and instrumentation-http',
    count: 800,
    variants: {
      'instrumented Express': serving(instrumented(nothing), OK),
      'express-rate-limit': serving(
        instrumented(() => expressRateLimit(PLENTY)),
        OK,
      ),
      'guard() and rateLimit()': serving(
        instrumented(async () => {
          const { guard, rateLimit } = await middleware();
          return [guard(), rateLimit({ limit: PLENTY, windowMs: WINDOW_MS })];
        }),
        OK,
      ),
    },
  },
  writes('idempotency', '`idempotency()` before a handler that echoes 50 bytes of JSON', 800, 1),
  writes('idempotency-large', 'The same with 1 MB of JSON', 8, 19_500),
];
