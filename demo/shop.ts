// One replica of a shop whose quota and keyed writes live in Valkey. docs/replicas.md has requests to try on it.
//   VALKEY_URL  the store that the replicas share
//   HOST, PORT  where to listen: 127.0.0.1 and 8080 by default
//   OTEL_*      the standard variables; with no endpoint or exporter named, nothing is exported
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { Redis } from 'ioredis';
import * as v from 'valibot';
import { runProgram } from './program.js';
import { startTelemetry } from './service/telemetry.js';
import { numberBetween, readSettings } from './settings.js';

await runProgram(async (stopping) => {
  const stopped = once(stopping, 'abort');
  const { VALKEY_URL, HOST, PORT } = readSettings(
    {
      VALKEY_URL: v.string('a URL such as redis://127.0.0.1:6379'),
      HOST: v.optional(v.string(), '127.0.0.1'),
      PORT: numberBetween(0, 65_535, 8080),
    },
    process.env,
  );
  const sdk = startTelemetry('shop');
  const { default: express } = await import('express');
  const { guard, idempotency, rateLimit } = await import('stormbrake/express');
  const { redisStore } = await import('stormbrake/redis');

  // The store reports a lost connection itself, once a minute.
  const valkey = new Redis(VALKEY_URL).on('error', () => {});
  const store = redisStore(valkey, { prefix: 'shop:' });
  const everyone = (): string => 'everyone';
  const app = express().use(guard(), rateLimit({ limit: 10, windowMs: 600_000, key: everyone, store }));
  app.post('/orders', express.json(), idempotency({ scope: everyone, required: true, store }), (_req, res) => {
    res.status(201).json({ order: randomUUID() });
  });
  const server = app.listen(PORT, HOST);
  await once(server, 'listening');

  await stopped;
  await once(server.close(), 'close');
  valkey.disconnect();
  await sdk.shutdown();
});
