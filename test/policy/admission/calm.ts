import { percentile, SPREADS, servedShare } from './scenarios.js';
import { World } from './world.js';

const slowing = (atMs, toMs = 400) => (atMs < 2000 ? 20 : toMs);

const hangingShard =
  (share) =>
  ({ stream, world }) =>
    stream(100, (atMs) => (atMs > 2000 && world.random() < share ? { handler: () => {}, rogue: true } : { ms: 20 }));

/**
 * Healthy traffic that can be mistaken for overload.
 * The losses of a `rogue`, or of a call that is too slow for its own timeout, do not count.
 */
export const CALM = {
  'a shifting mix of quick and slow routes': ({ stream, world }) =>
    stream(100, (atMs) =>
      world.random() < (atMs % 4000 > 2000 ? 0.5 : 0.05)
        ? { ms: 2000, route: 'GET /slow', timeoutMs: 5000 }
        : { ms: 5, timeoutMs: 5000 },
    ),
  'the same mix on one route': ({ stream, world }) =>
    stream(100, (atMs) => ({ ms: world.random() < (atMs % 4000 > 2000 ? 0.5 : 0.05) ? 2000 : 5, timeoutMs: 5000 })),
  'a cold burst': ({ burst }) => burst(300, { ms: 100, newConnection: true }),
  'a step to ten times the load': ({ stream }) => {
    stream(20, () => ({ ms: 100 }));
    stream(180, () => ({ ms: 100 }), 2000);
  },
  'a slowdown': ({ stream }) => stream(100, (atMs) => ({ ms: slowing(atMs) })),
  'a gradual slowdown': ({ stream }) =>
    stream(100, (atMs) => ({ ms: Math.min(400, 20 + Math.max(0, atMs - 2000) / 5) })),
  'long polls': ({ stream, burst }) => {
    burst(200, { ms: 5000, route: 'GET /poll', timeoutMs: 10_000 });
    stream(50, () => ({ ms: 20 }));
  },
  'long polls on the same route': ({ stream }) => {
    stream(40, () => ({ ms: 5000, timeoutMs: 10_000 }));
    stream(50, () => ({ ms: 20 }));
  },
  'long polls that end when their callers leave': ({ stream }) =>
    stream(50, () => ({ handler: () => {}, route: 'GET /poll', timeoutMs: 2000 })),
  'bulk callers in a slowdown': ({ stream }) => {
    stream(80, (atMs) => ({ ms: slowing(atMs), priority: 'bulk', timeoutMs: 10_000 }));
    stream(20, (atMs) => ({ ms: slowing(atMs), timeoutMs: 10_000 }));
  },
  'bulk callers that slow down to most of their deadline': ({ stream }) => {
    stream(80, (atMs) => ({ ms: slowing(atMs, 700), priority: 'bulk', spread: 'narrow' }));
    stream(20, (atMs) => ({ ms: slowing(atMs, 700), spread: 'narrow' }));
  },
  'a burst of bulk work with a short deadline': ({ stream, burst }) => {
    stream(20, () => ({ ms: 100 }));
    burst(300, { ms: 100, priority: 'bulk' }, 2000);
  },
  'a caller that hangs up': ({ stream, world }) => {
    stream(50, () => ({ ms: 400 }));
    stream(50, () => ({ ms: 400, rogue: true, stock: true, timeoutMs: 20 + 370 * world.random() }));
  },
  'a caller that claims short deadlines, in a slowdown': ({ stream, world }) => {
    stream(20, (atMs) => ({ ms: slowing(atMs) }));
    stream(200, (atMs) => ({ ms: slowing(atMs), rogue: true, claimedMs: 1 + 50 * world.random(), timeoutMs: 2000 }));
  },
  'a caller that abandons a slow route on a quiet server': ({ stream }) => {
    stream(1, () => ({ ms: 20 }));
    stream(50, () => ({ ms: 3000, route: 'GET /slow', rogue: true, timeoutMs: 1200 }));
  },
  'a caller that floods a quiet route with errors and hang-ups': ({ stream, world }) => {
    stream(5, () => ({ ms: 400 }));
    stream(200, () => ({ handler: (answer) => answer(false), rogue: true }), 2000);
    stream(50, () => ({ ms: 400, rogue: true, claimedMs: 5, timeoutMs: 5 + 50 * world.random() }), 2000);
  },
  'a caller that sends slow queries with short deadlines to a quiet route': ({ burst }) => {
    for (let atMs = 0; atMs < 300; atMs += 10) burst(1, { ms: 10, rogue: true, timeoutMs: 60 }, atMs);
    const slow = { handler: () => {}, rogue: true, stock: false, claimedMs: 60, timeoutMs: 5000 };
    burst(12, slow, 1000);
    burst(1, slow, 2300);
    burst(20, { ms: 10, timeoutMs: 500 }, 2310);
  },
  'a rare route that is abandoned, beside other rare ones': ({ burst }) => {
    burst(5, { ms: 5 });
    burst(10, { handler: () => {}, route: 'GET /export', rogue: true, stock: true }, 500);
    burst(30, { ms: 2000, route: 'GET /report', stock: true, timeoutMs: 30_000 }, 2000);
  },
  'long polls of which a few are abandoned': ({ burst }) => {
    for (let atMs = 0; atMs < 300; atMs += 10) burst(1, { ms: 2, stock: true }, atMs);
    burst(5, { handler: () => {}, rogue: true, stock: true, timeoutMs: 2000 }, 1000);
    burst(25, { ms: 25_000, spread: 'narrow', stock: true, timeoutMs: 60_000 }, 1001);
    burst(10, { ms: 2, stock: true }, 12_000);
  },
  'a shard that hangs, with 60% of the requests': hangingShard(0.6),
  'a shard that hangs, with 95% of the requests': hangingShard(0.95),
  'cache hits beside misses that hang': ({ stream, world }) =>
    stream(100, (atMs) => {
      if (world.random() < 0.5) return { ms: 1 };
      return atMs < 3000 ? { ms: 200 } : { handler: () => {}, rogue: true };
    }),
  'a step in load that also slows the handler': ({ stream }) => {
    stream(20, (atMs) => ({ ms: slowing(atMs, 300) }));
    stream(180, (atMs) => ({ ms: slowing(atMs, 300) }), 2000);
  },
  'a step in load while the handler slows by degrees': ({ stream }) => {
    const make = (atMs) => ({ ms: Math.min(700, 20 + Math.max(0, atMs - 2000)), timeoutMs: 10_000, mayWait: true });
    stream(20, make);
    stream(180, make, 2000);
  },
  'a burst that a pool works off in time': ({ stream, burst, pool }) => {
    const handler = pool(10, 100);
    stream(20, () => ({ handler, timeoutMs: 10_000, mayWait: true }));
    burst(300, { handler, timeoutMs: 10_000, mayWait: true }, 2000);
  },
  'a pool at 80% load': ({ stream, pool }) => {
    const handler = pool(10, 80);
    stream(100, () => ({ handler }));
  },
  'pauses of the process': ({ stream, world, time }) => {
    stream(200, () => ({ ms: 20, mayWait: true }));
    for (const atMs of [2000, 4000, 4500]) world.at(atMs * time, () => world.burns(300 * time)(() => {}));
  },
  'background work that never lets the loop rest': ({ stream, world, time }) => {
    stream(200, () => ({ ms: 20, mayWait: true }));
    const work = () => world.nowMs < 6000 * time && world.burns(80 * time)(() => world.nextTurn(work));
    world.at(2000 * time, work);
  },
};

export function calm(seed, name, { rate = 1, time = 1, spread = undefined as any, stock = false } = {}) {
  const world = new World(seed);
  const describe = ({ ms, timeoutMs = 1000, ...call }: any) => {
    const workMs = ms * (spread ? SPREADS[call.spread ?? spread](world.random) : 1);
    const doomed = workMs > timeoutMs;
    return { stock, doomed, handler: world.sleeps(workMs * time), ...call, timeoutMs: timeoutMs * time };
  };
  CALM[name]({
    world,
    time,
    pool: (workers, ms) =>
      world.pool(Math.ceil(workers * rate), () => ms * time * SPREADS[spread ?? 'narrow'](world.random)),
    stream: (perSecond, make, fromMs = 0) =>
      world.stream((perSecond * rate) / time, fromMs * time, 8000 * time, (atMs) => describe(make(atMs / time))),
    burst(count, call, atMs = 0) {
      for (let sent = 0; sent < count * rate; sent++)
        world.at(atMs * time, () => world.call(atMs * time, describe(call)));
    },
  });
  world.run();

  const honest = world.attempts.filter(({ call }) => !call.rogue && !call.doomed);
  const heldMs = honest
    .filter(({ call }) => call.priority !== 'bulk' && !call.mayWait)
    .map((attempt) => attempt.heldMs ?? 0);
  return {
    world,
    refused: honest.filter((attempt) => attempt.dropped).length,
    heldP99Ms: percentile(heldMs, 0.99),
    served: servedShare(world.calls.filter((call) => !call.rogue)),
  };
}
