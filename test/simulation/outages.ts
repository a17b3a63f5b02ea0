import { latencyMs, peak, share, succeeded, World } from './world.js';

const FROM_MS = 3000;
const FAULTS = { errors: { class: 'overloaded' }, refused: { class: 'network' }, hangs: { workMs: Infinity } };

/** Steady calls, spread over `clients`, to a server that fails for `downMs`. `options` makes a client something else. */
export function outage(
  seed,
  { perSecond = 100, clients = 1, downMs = 10_000, fault = 'errors', routes = 1, workMs = 20, options = {} } = {},
) {
  const toMs = FROM_MS + downMs;
  const down = (atMs) => atMs >= FROM_MS && atMs < toMs;
  const world = new World(seed, ({ atMs }) => (down(atMs) ? FAULTS[fault] : { class: 'success', workMs }));
  const starters = Array.from({ length: clients }, () => world.client(options));
  const draw = (count) => Math.floor(world.clock.random() * count);
  world.arrivals(perSecond, 0, toMs + 6000, (atMs) => starters[draw(clients)]({ atMs, route: `GET /${draw(routes)}` }));
  world.run();

  const during = world.calls.filter(({ atMs }) => down(atMs));
  const failed = during.filter((call) => !succeeded(call));
  return {
    world,
    load: world.requests.filter(({ atMs }) => down(atMs)).length / during.length,
    rescued: share(during, succeeded),
    after: share(
      world.calls.filter(({ atMs }) => atMs >= toMs && atMs < toMs + 3000),
      succeeded,
    ),
    surge:
      peak(
        world.requests.filter(({ atMs }) => atMs >= toMs).map(({ atMs }) => atMs),
        1000,
      ) / perSecond,
    failsAfterMs: latencyMs(failed, 0.5),
  };
}

/** Each attempt fails with `chance`. */
export function flaky(seed, { chance, perSecond = 100, clients = 1, workMs = 20 }) {
  const world = new World(seed, () => ({ class: world.clock.random() < chance ? 'transient' : 'success', workMs }));
  const starters = Array.from({ length: clients }, () => world.client());
  world.arrivals(perSecond, 0, 300_000 / Math.sqrt(perSecond), (atMs) =>
    starters[world.calls.length % clients]({ atMs }),
  );
  world.run();
  return { world, served: share(world.calls, succeeded), load: world.requests.length / world.calls.length };
}
