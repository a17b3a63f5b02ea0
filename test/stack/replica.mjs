// One replica of a service whose quotas and keyed writes live in Valkey. It stops by itself.
// Every run of a write adds its key to the file JOURNAL, which all replicas share.
import { appendFileSync } from 'node:fs';
import express from 'express';
import { Cluster, Redis } from 'ioredis';
import { createClient, createCluster } from 'redis';
import { idempotency, rateLimit } from 'stormbrake/express';
import { redisStore } from 'stormbrake/redis';

const LIFETIME_MS = 600_000;
const { PORT, VALKEY_PORT, CLIENT, JOURNAL, TIMEOUT_MS = 500, LEASE_MS = 10_000 } = process.env;
const address = { host: '127.0.0.1', port: Number(VALKEY_PORT) };

const client = {
  ioredis: () => new Redis({ ...address, lazyConnect: true }),
  'node-redis': () => createClient({ socket: address }),
  'ioredis cluster': () => new Cluster([address], { lazyConnect: true }),
  'node-redis cluster': () => createCluster({ rootNodes: [{ socket: address }] }),
}[CLIENT]();
await client.on('error', () => {}).connect();
const store = redisStore(client, { timeoutMs: Number(TIMEOUT_MS), slotLeaseMs: Number(LEASE_MS) });

const app = express();
const held = [];

/** With ?hold, the answer waits for POST /let-go. */
function answer(req, res) {
  const send = () => res.json({ by: PORT, again: res.locals.idempotency?.again });
  if ('hold' in req.query) held.push(send);
  else send();
}
app.get('/held', (_req, res) => res.json(held.length));
app.post('/let-go', (_req, res) => res.json(held.splice(0).map((send) => send()).length));

for (const algorithm of ['token-bucket', 'sliding-window', 'fixed-window', 'concurrency']) {
  const window = algorithm === 'concurrency' ? {} : { windowMs: 40 * 86_400_000 };
  const caller = { key: (req) => req.query.key, limit: (req) => Number(req.query.limit) };
  app.get(`/${algorithm}`, rateLimit({ algorithm, ...window, ...caller, store }), answer);
}

for (const whenUnknown of ['refuse', 'run']) {
  const once = idempotency({ scope: () => 'tests', store, leaseMs: Number(LEASE_MS), whenUnknown });
  app.post(`/write/${whenUnknown}`, once, (req, res) => {
    appendFileSync(JOURNAL, `${res.locals.idempotency.key}\n`);
    answer(req, res);
  });
}

app.listen(Number(PORT), '127.0.0.1').keepAliveTimeout = 0;
setTimeout(() => process.exit(), LIFETIME_MS);
