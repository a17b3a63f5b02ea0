// A service that calls itself, to give the stack the signals that the demo's outage does not. It stops by itself.
// Run under stormbrake/register, with KIND=healthy, flaky or troubled.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import express from 'express';
import { createClient } from 'stormbrake';
import { guard, idempotency, memoryStore, rateLimit } from 'stormbrake/express';

const LIFETIME_MS = 420_000;
const { KIND } = process.env;
const ok = (_req, res) => res.sendStatus(200);

/** Each has its own port, and so is a destination of its own. */
async function serve(...handlers) {
  const server = express().use(guard(), handlers).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}/?key=SECRET`;
}

function call(url, perSecond, { priority, ...options } = {}, method = 'get') {
  const client = createClient({ caller: KIND, ...options }).extend({ context: { priority } });
  setInterval(() => client[method](url).catch(() => {}), 1000 / perSecond);
}

function failEvery(period) {
  let count = 0;
  return (_req, res) => res.sendStatus(++count % period ? 200 : 503);
}

/** A provider that serves `most` requests at once, and tells nobody. */
function throttleBeyond(most, workMs) {
  let running = 0;
  return async (req, res) => {
    if (running >= most) return res.set('retry-after', '1').sendStatus(429);
    running++;
    await sleep(workMs);
    running--;
    ok(req, res);
  };
}

/** Does one request at a time, as a handler with a pool of one connection would. */
function serially(workMs) {
  let last = Promise.resolve();
  return (req, res) => {
    last = last.then(() => sleep(workMs)).then(() => ok(req, res));
  };
}

const kinds = {
  healthy: async () => call(await serve(ok), 5),
  flaky: async () => call(await serve(failEvery(15)), 5),
  async troubled() {
    call(await serve(rateLimit({ limit: 2, windowMs: 2000 }), ok), 2, { deadlineMs: 5000 });
    call(await serve(throttleBeyond(2, 300)), 8, { deadlineMs: 5000, priority: 'bulk' });
    call(await serve(rateLimit({ limit: 100, windowMs: 1000 }), ok), 1);
    call(await serve(rateLimit({ limit: 1, windowMs: 5000, mode: 'shadow' }), ok), 1);
    call(await serve(failEvery(1)), 1, { mode: 'shadow' });
    const cramped = idempotency({ scope: () => KIND, store: memoryStore({ maxRecords: 3 }), ttlMs: 10_000 });
    call(await serve(cramped, ok), 1, { maxAttempts: 1 }, 'post');
    call(await serve(serially(50)), 40, { maxAttempts: 1, deadlineMs: 3000 });
  },
};

await kinds[KIND]();
setTimeout(() => process.exit(), LIFETIME_MS);
