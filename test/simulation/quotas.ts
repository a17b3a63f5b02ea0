import { LIMITERS, lastAdmissionMs } from '../../bench/storm/model/provider-limits.js';
import { latencyMs, refusals, share, succeeded, World } from './world.js';

export const SHAPES = Object.keys(LIMITERS);

/** A provider that rounds its waits up to whole seconds, unless `exact`. A concurrency limit's window is the time that work takes. */
export function provider({ shape, limit, windowMs, workMs = 20, headers = false, hints = true, exact = false }) {
  const limiter = LIMITERS[shape]({ limit, windowMs });
  return ({ atMs }) => {
    const { admitted, remaining, resetMs: exactMs } = limiter(atMs);
    const resetMs = 1000 * Math.max(1, Math.ceil(exactMs / 1000));
    const report = headers ? { remaining, resetMs } : undefined;
    if (admitted) return { class: 'success', report, workMs: shape === 'concurrency' ? windowMs : workMs };
    const waitMs = shape === 'concurrency' ? windowMs : Math.max(1, Math.ceil(exactMs));
    return { class: 'throttled', report, hintMs: hints ? (exact ? waitMs : resetMs) : undefined };
  };
}

export const usual = (shape) =>
  shape === 'concurrency' ? { shape, limit: 8, windowMs: 300 } : { shape, limit: 40, windowMs: 2000 };

/** Calls all at once from several clients; then, if asked, the same again once the quota has had time to refill. */
export function batch(seed, settings) {
  const { clients = 4, calls = 160, roundTripMs = 2, priority = 'bulk', batches = 1, routes = 1, options } = settings;
  const world = new World(seed, provider(settings), roundTripMs);
  const starters = Array.from({ length: clients }, () => world.client({ attemptTimeoutMs: 60_000, ...options }));
  const workMs = settings.shape === 'concurrency' ? settings.windowMs : (settings.workMs ?? 20);
  const idealMs = lastAdmissionMs(settings.shape, settings, calls) + workMs + roundTripMs;
  const results = Array.from({ length: batches }, () => {
    const made = Array.from({ length: calls }, (_, index) =>
      starters[index % clients]({ priority, deadlineMs: 10 * idealMs + 10_000, route: `GET /${index % routes}` }),
    );
    world.run().clock.advance(settings.windowMs + 2000);
    return { served: share(made, succeeded), refusals: refusals(made) / calls, finish: latencyMs(made, 1) / idealMs };
  });
  return { world, ...results.at(-1) };
}

/** Customers use a fifth of a quota, and then a backfill arrives that could use all of it for `busyMs`. */
export function lanes(seed, { busyMs = 10_000, bulkRoute = 'GET /', options, ...settings }) {
  const world = new World(seed, provider({ workMs: 50, ...settings }));
  const start = world.client(options);
  const perSecond = (settings.limit * 1000) / settings.windowMs;
  const fromMs = 4000;
  const customers = [];
  world.arrivals(perSecond / 5, 0, fromMs + busyMs, (atMs) => customers.push(start({ atMs })));
  const bulk = Array.from({ length: (perSecond * busyMs) / 1000 }, () =>
    start({ atMs: fromMs, priority: 'bulk', deadlineMs: 6 * busyMs, route: bulkRoute }),
  );
  world.run();
  const during = customers.filter(({ atMs }) => atMs >= fromMs);
  const quietMs = latencyMs(customers.slice(0, -during.length), 0.99);
  return {
    world,
    served: share(during, succeeded),
    slowed: share(during, (call) => call.endedAtMs - call.atMs > 2 * quietMs),
    bulk: share(bulk, succeeded),
    bulkFinish: latencyMs(bulk, 1) / busyMs,
  };
}
