// CLIENTS clients, each with a connection of its own to Valkey unless VALKEY_PORT is unset. Once GET /ready is answered,
// they make CALLS calls to ORIGIN between them, GAP_MS apart on average, and the process prints how many succeeded.
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { createClient } from 'stormbrake';
import { redisStore } from 'stormbrake/redis';

const { ORIGIN, VALKEY_PORT, CLIENTS, CALLS, GAP_MS, OPTIONS } = process.env;
const connections = [];

async function newClient() {
  if (!VALKEY_PORT) return createClient(JSON.parse(OPTIONS));
  const redis = new Redis({ host: '127.0.0.1', port: Number(VALKEY_PORT), lazyConnect: true });
  connections.push(redis);
  await redis.connect();
  return createClient({ ...JSON.parse(OPTIONS), store: redisStore(redis, { timeoutMs: 10_000 }) });
}

const clients = await Promise.all(Array.from({ length: Number(CLIENTS) }, newClient));
await (await fetch(`${ORIGIN}/ready`)).text();

const calls = [];
for (let count = 0; count < Number(CALLS); count++) {
  calls.push(Promise.allSettled([clients[Math.floor(Math.random() * clients.length)].get(`${ORIGIN}/items`)]));
  if (Number(GAP_MS) > 0) await sleep(-Math.log(1 - Math.random()) * GAP_MS);
}
const outcomes = (await Promise.all(calls)).flat();
console.log(`served ${outcomes.filter(({ status }) => status === 'fulfilled').length}`);
// Nothing of the store's may keep the process alive after this.
await Promise.all(connections.map((redis) => redis.quit()));
