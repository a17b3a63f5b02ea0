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
  world.stream((0.8 * workers * 1000) / workMs, 0, endMs, () => ({ handler, timeoutMs, stock }));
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
