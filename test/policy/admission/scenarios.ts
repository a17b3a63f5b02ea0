// Each scenario runs a World and returns it with its figures. `time` stretches work and timeouts together.
import { World } from './world.js';

export const percentile = (values, rank) =>
  values.sort((one, other) => one - other)[Math.floor((values.length - 1) * rank)] ?? 0;
export const servedShare = (calls) => calls.filter((call) => call.servedAtMs < Infinity).length / calls.length;
const servedIn = (calls, fromMs, toMs) =>
  calls.filter(({ servedAtMs }) => servedAtMs >= fromMs && servedAtMs < toMs).length;

export const SPREADS = {
  narrow: (random) => 0.8 + 0.4 * random(),
  wide: (random) => 0.5 + random(),
  exponential: (random) => -Math.log(1 - random()),
};

/** A pool at half its capacity, then at `load` times it; a fifth of the calls are critical and the rest bulk. */
export function overload(seed, options: any = {}) {
  const { workers = 10, time = 1, workMs = 200 * time, timeoutMs = 1000 * time, load = 3, stock = false } = options;
  const { spread = 'narrow', routes = 1, fromMs = 2000 * time, lengthMs = 12_000 * time, slowdown = 1 } = options;
  const world = new World(seed, options.limits);
  const toMs = fromMs + lengthMs;
  const slowerAt = (atMs) => (atMs > fromMs + lengthMs / 2 ? slowdown : 1);
  const pool = world.pool(workers, (atMs) => workMs * slowerAt(atMs) * SPREADS[spread](world.random));
  const handler = options.wrap?.(pool, world) ?? pool;
  const capacity = (workers * 1000) / workMs;
  const make = () => ({
    handler,
    timeoutMs,
    stock,
    ...options.each?.(world),
    route: `GET /${Math.floor(world.random() * routes)}`,
    priority: options.priority ?? (world.random() < Math.min(0.2, 0.6 / load) ? 'critical' : 'bulk'),
  });
  world.stream(capacity / 2, 0, fromMs, make);
  world.stream(capacity * load, fromMs, toMs, make);
  options.beside?.(world, toMs);
  world.run();

  const pooled = world.calls.filter((call) => call.handler === handler);
  const critical = pooled.filter((call) => call.priority === 'critical' && call.atMs >= fromMs);
  const latencies = critical.map((call) => call.servedAtMs - call.atMs).filter(Number.isFinite);
  const possible = ((capacity * lengthMs) / 2000) * (1 + 1 / slowdown);
  return {
    world,
    goodput: servedIn(pooled, fromMs + workMs, toMs + workMs) / possible,
    critical: servedShare(critical),
    criticalP99: percentile(latencies, 0.99) / timeoutMs,
    beside: servedShare(world.calls.filter((call) => call.handler !== handler)),
  };
}

/** A pool at 80% load freezes, and then works through whatever it was given meanwhile. */
export function metastable(seed, options: any = {}) {
  const {
    workers = 10,
    time = 1,
    workMs = 80 * time,
    timeoutMs = 1000 * time,
    freezeMs = 4000 * time,
    stock,
  } = options;
  const world = new World(seed);
  const freeze = { fromMs: 4000 * time, toMs: 4000 * time + freezeMs };
  const endMs = freeze.toMs + 26_000 * time;
  const handler = world.pool(workers, () => workMs * SPREADS[options.spread ?? 'narrow'](world.random), freeze);
  const make = () => ({ handler, timeoutMs, stock, ...options.each?.(world) });
  world.stream((0.8 * workers * 1000) / workMs, 0, endMs, make);
  world.run();

  const after = world.calls.filter((call) => call.atMs >= freeze.toMs);
  // Until calls succeed again, and answers flow as fast as calls come.
  let backAtMs = Infinity;
  for (let atMs = freeze.toMs + 8 * timeoutMs; atMs >= freeze.toMs; atMs -= timeoutMs / 10) {
    const begun = after.filter((call) => call.atMs >= atMs && call.atMs < atMs + timeoutMs);
    if (servedShare(begun) < 0.9) break;
    if (servedIn(world.calls, atMs, atMs + timeoutMs) >= 0.9 * begun.length) backAtMs = atMs;
  }
  return {
    world,
    goodput: servedShare(world.calls),
    recovery: (backAtMs - freeze.toMs) / timeoutMs,
    afterwards: servedShare(after.filter((call) => call.atMs > freeze.toMs + 5 * timeoutMs)),
  };
}

/** A handler that burns CPU, at `load` times what one thread can do. */
export function cpu(seed, options: any = {}) {
  const { workMs = 10, afterMs, load = 2, timeoutMs = 1000, newConnection, stock, lengthMs = 6 * timeoutMs } = options;
  const world = new World(seed);
  const handler = world.burns(workMs, afterMs);
  world.stream((load * 1000) / workMs, 0, lengthMs, () => ({ handler, timeoutMs, newConnection, stock }));
  world.run();
  const fromMs = workMs + (afterMs ?? 0);
  return { world, goodput: (servedIn(world.calls, fromMs, fromMs + lengthMs) * workMs) / lengthMs };
}

/** A route loses every request for a while, and never answers those. */
export function blackout(seed, { perSecond = 100, workMs = 200, lengthMs = 5000, stock = false } = {}) {
  const world = new World(seed);
  const backAtMs = 3000 + lengthMs;
  const handler = (answer) => (world.nowMs < 3000 || world.nowMs > backAtMs) && world.sleeps(workMs)(answer);
  world.stream(perSecond, 0, backAtMs + 8000, () => ({ handler, stock }));
  world.run();
  const lastRefused = world.attempts.findLast(({ dropped }) => dropped);
  return { world, reopenedMs: lastRefused.endsAtMs - lastRefused.waitMs - backAtMs };
}

/**
 * Ten times the traffic meets work that slows steadily from `fromMs` to `toMs`. Without `workers` any number can run at
 * once, and so nothing is overloaded.
 */
export function slowingSurge(seed, options: any = {}) {
  const { perSecond = 200, toMs = 7000, slope = 1, timeoutMs = 10_000, lengthMs = 30_000 } = options;
  const { fromMs = 20, workers, stock, spread = 'narrow', routes = 1 } = options;
  const world = new World(seed);
  const workMs = (atMs) => Math.min(toMs, fromMs + slope * Math.max(0, atMs - 2000)) * SPREADS[spread](world.random);
  const handler = workers ? world.pool(workers, workMs) : (answer) => world.sleeps(workMs(world.nowMs))(answer);
  const make = () => ({ handler, timeoutMs, stock, route: `GET /${Math.floor(world.random() * routes)}` });
  world.stream(perSecond / 10, 0, 2000, make);
  world.stream(perSecond, 2000, 2000 + lengthMs, make);
  world.run();
  const lateHalf = servedIn(world.calls, 2000 + lengthMs / 2, 2000 + lengthMs);
  return {
    world,
    refused: world.attempts.filter(({ dropped }) => dropped).length,
    served: servedShare(world.calls),
    goodput: workers ? (lateHalf * toMs) / (workers * (lengthMs / 2)) : 0,
  };
}

/** What a rogue's handler takes, by the time since the rogue began. */
export const MISCHIEF = {
  'ever slower': (sinceMs) => 40 + sinceMs / 1.5,
  'ever slower, steeply': (sinceMs) => 40 + 3 * sinceMs,
  'slow, and abandoned': () => 20_000,
};

/** One caller teaches a quiet route that it is quick, and then sends slow requests. Others come along meanwhile. */
export function rogueOnQuietRoute(seed, mischief, options: any = {}) {
  const { rogue = {}, honest = {}, perSecond = 5, workMs = 20, fromMs = 2000, routes = 1 } = options;
  const world = new World(seed);
  const route = () => `GET /${Math.floor(world.random() * routes)}`;
  world.stream(80, 0, 16_000, (atMs) => ({
    handler: world.sleeps(atMs < 1000 ? 20 : MISCHIEF[mischief](atMs - 1000)),
    rogue: true,
    route: route(),
    ...rogue,
  }));
  world.stream(perSecond, 1000 + fromMs, 16_000, () => ({
    handler: world.sleeps(workMs * SPREADS[options.spread ?? 'wide'](world.random)),
    route: route(),
    ...honest,
  }));
  world.run();
  return { world, refused: world.attempts.filter(({ call, dropped }) => dropped && !call.rogue).length };
}

/** A quick handler whose callers take ever longer to send their bodies. */
export function slowUploads(seed, { workMs = 2, stock = false, perSecond = 33, slope = 1, timeoutMs = 1000 } = {}) {
  const world = new World(seed);
  const call = { handler: world.sleeps(workMs), stock, timeoutMs, rogue: true };
  world.stream(20, 0, 2000, () => call);
  world.stream(perSecond, 2000, 8000, (atMs) => ({ ...call, uploadMs: 200 + slope * (atMs - 2000) }));
  world.run();
  return { world, held: world.attempts.filter(({ heldMs }) => !(heldMs < 50)).length };
}
