import fc from 'fast-check';
import { expectSound } from './invariants.js';
import { flaky, outage } from './outages.js';
import { latencyMs, share, succeeded, World } from './world.js';

describe.each([
  ['as in the benchmark', {}],
  ['at a tenth of the rate', { perSecond: 10 }],
  ['at five times the rate', { perSecond: 500 }],
  ['with connections refused', { fault: 'refused' }],
  ['over paths that all differ', { routes: 1000 }],
  ['with replies ten times as slow', { workMs: 200 }],
])('%s', (_name, settings) => {
  test('an outage is not amplified, and calls near its end are rescued', () => {
    const { load, rescued, after } = outage(1, settings);
    expect(load).toBeLessThan(1.1);
    expect(rescued).toBeGreaterThan(0.35);
    expect(after).toBe(1);
  });

  test('a restart loses next to nothing', () => {
    const { load, rescued } = outage(2, { ...settings, downMs: 4000 });
    expect(load).toBeLessThan(1.15);
    expect(rescued).toBeGreaterThan(0.95);
  });
});

test.each([
  ['a server that hangs', { fault: 'hangs', downMs: 3000 }, 0.99],
  ['a server whose good replies take most of the timeout', { workMs: 600, downMs: 4000 }, 0.8],
  ['a client that makes one call a second', { perSecond: 1, downMs: 4000 }, 0.5],
])('calls are rescued from a restart with %s', (_name, settings, least) => {
  expect(outage(3, settings).rescued).toBeGreaterThanOrEqual(least);
});

test('a burst that fails whole is rescued whole, though the route is back before most of it has parked', () => {
  const world = new World(1, ({ atMs }) => ({ class: atMs < 30 ? 'overloaded' : 'success', workMs: 5 }));
  const start = world.client();
  for (let made = 0; made < 1000; made++) start();
  start({ atMs: 40 });
  expect(share(world.run().calls, succeeded)).toBe(1);
});

test('a fleet of small clients settles to one attempt a call', () => {
  expect(outage(1, { clients: 50 }).load).toBeLessThan(1.3);
  expect(outage(1, { clients: 50, downMs: 100_000 }).load).toBeLessThan(1.1);
});

test.each([
  [0.05, 0.999],
  [0.2, 0.995],
])('when %d of attempts fail at random, %d of calls succeed', (chance, least) => {
  expect(flaky(1, { chance }).served).toBeGreaterThanOrEqual(least);
});

test.each([0.5, 0.8])('when %d of attempts fail at random, the budget bounds the load', (chance) => {
  expect(flaky(1, { chance }).load).toBeLessThan(1.3);
});

test.each([0.6, 0.95, 0.99])('a dead shard that takes %d of the calls slows no healthy one', (deadShare) => {
  const world = new World(1, ({ call }) => ({ class: call.dead ? 'overloaded' : 'success', workMs: 20 }));
  const start = world.client();
  world.arrivals(200, 0, 20_000, (atMs) => start({ atMs, dead: world.clock.random() < deadShare }));
  const healthy = world.run().calls.filter((call) => !call.dead);
  expect(share(healthy, succeeded)).toBe(1);
  expect(latencyMs(healthy, 1)).toBeLessThan(25);
  expect(world.requests.length / world.calls.length).toBeLessThan(1.5);
});

test('whatever the faults, no retry is early or late, load is bounded, and everything is given back', () => {
  const phase = fc.record({
    ms: fc.integer({ min: 50, max: 8000 }),
    chance: fc.constantFrom(0, 0.3, 1),
    fault: fc.constantFrom(
      { class: 'overloaded' },
      { class: 'overloaded', hintMs: 700 },
      { class: 'overloaded', hintMs: 200, refused: true },
      { class: 'network' },
      { class: 'transient', vetoed: true },
      { class: 'terminal' },
      { workMs: Infinity },
    ),
  });
  const scenario = fc.record({
    seed: fc.integer({ min: 1, max: 1e6 }),
    phases: fc.array(phase, { minLength: 1, maxLength: 4 }),
    perSecond: fc.constantFrom(2, 20, 60),
    maxParked: fc.constantFrom(0, 10, 10_000),
  });
  const property = fc.property(scenario, ({ seed, phases, perSecond, maxParked }) => {
    const ends = phases.map((_, index) => phases.slice(0, index + 1).reduce((sum, { ms }) => sum + ms, 0));
    const endMs = ends.at(-1);
    const world = new World(seed, ({ atMs }) => {
      const now = phases[ends.findIndex((end) => atMs < end)];
      return now && random() < now.chance ? now.fault : { class: 'success', workMs: 10 };
    });
    const { random } = world.clock;
    const pick = (...choices) => choices[Math.floor(random() * choices.length)];
    const start = world.client({ maxParked });
    world.arrivals(perSecond, 0, endMs, (atMs) =>
      start({
        atMs,
        priority: pick('interactive', 'interactive', 'bulk'),
        route: pick('GET /a', 'GET /b'),
        deadlineMs: pick(300, 5000, 20_000),
        abortAfterMs: pick(undefined, undefined, random() * 4000),
      }),
    );
    expectSound(world.run());

    const retries = world.calls.flatMap((call) => call.requests.slice(1));
    const failed = retries.filter(({ outcome }) => outcome.class !== 'success');
    const successes = world.requests.filter(({ outcome }) => outcome.class === 'success').length;
    // The budget's start, the probes of two routes and of the whole, and what good replies pay for.
    const good = successes + world.requests.filter(({ outcome }) => outcome.class === 'terminal').length;
    expect(failed.length).toBeLessThanOrEqual(15 + (3 * endMs) / 400 + 2 * good);
    expect(world.calls.filter((call) => call.requests.length > 4)).toEqual([]);
  });
  fc.assert(property, { seed: 5, numRuns: 120 });
});
