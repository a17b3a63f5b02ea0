import fc from 'fast-check';
import { expectSound } from './invariants.js';
import { batch, lanes, provider, SHAPES, usual } from './quotas.js';
import { latencyMs, peak, refusals, share, succeeded, World } from './world.js';

const SEEDS = [1, 2, 3, 4, 5];
const RATE_SHAPES = SHAPES.filter((shape) => shape !== 'concurrency');
const median = (results, key) => results.map((result) => result[key]).sort((a, b) => a - b)[results.length >> 1];
const batches = (shape, settings = {}) => SEEDS.map((seed) => batch(seed, { ...usual(shape), ...settings }));
const served = { class: 'success', workMs: 20 };
const throttled = (hintMs) => ({ class: 'throttled', hintMs });

describe.each(SHAPES)('an unstated %s limit', (shape) => {
  test.each([
    ['with hints', {}, 0.4, 1.25],
    ['with RateLimit fields', { headers: true }, shape === 'concurrency' ? 0.4 : 0.25, 1.25],
    ['with no hints', { hints: false }, 0.45, 1.4],
    ['ten times as high', { limit: 10 * usual(shape).limit, calls: 1600 }, 0.4, 1.3],
    ['for the account, over paths that all differ', { routes: 1000, clients: 1 }, 0.4, 1.4],
    ['at the default priority', { priority: 'interactive' }, 1.2, 1.4],
  ])('%s: a batch is served, with few refusals and little delay', (_name, settings, mostRefusals, slowest) => {
    const results = batches(shape, settings);
    expect(results.map((result) => result.served)).toEqual(SEEDS.map(() => 1));
    expect(median(results, 'refusals')).toBeLessThan(mostRefusals);
    expect(median(results, 'finish')).toBeLessThan(slowest);
  });

  test.each(['bulk', 'interactive'])('is remembered: a second %s batch is hardly refused', (priority) => {
    expect(median(batches(shape, { clients: 1, batches: 2, priority }), 'refusals')).toBeLessThan(0.1);
  });

  test('no longer holds work back soon after it lifts', () => {
    const limited = provider(usual(shape));
    const liftsAtMs = 30_000;
    const world = new World(1, (request) => (request.atMs < liftsAtMs ? limited(request) : served));
    const start = world.client();
    for (let made = 0; made < 5000; made++) start({ priority: 'bulk', deadlineMs: 600_000 });
    world.run();
    expect(share(world.calls, succeeded)).toBe(1);
    expect(latencyMs(world.calls, 1)).toBeLessThan(liftsAtMs + 5000);
  });

  test.each([
    ['an outage', { class: 'overloaded' }],
    ['a slowdown', { class: 'success', workMs: 900 }],
  ])('that has lifted holds no first attempt in %s', (_name, trouble) => {
    const limited = provider({ ...usual(shape), workMs: 60 });
    const serve = (request) => (request.atMs < 30_000 ? limited(request) : request.atMs < 40_000 ? served : trouble);
    const world = new World(1, serve, 200);
    const start = world.client({ attemptTimeoutMs: 5000, deadlineMs: 60_000 });
    for (let made = 0; made < 300; made++) start({ atMs: made < 100 ? 0 : 10_000 });
    world.arrivals(60, 30_000, 50_000, (atMs) => start({ atMs }));
    const troubled = world.run().calls.filter(({ atMs }) => atMs >= 40_000);
    expect(troubled.filter(({ atMs, requests }) => requests[0].sentAtMs > atMs)).toEqual([]);
  });

  test('leaves customers their part during a long backfill', () => {
    const { served, slowed, bulk } = lanes(1, { ...usual(shape), busyMs: 120_000 });
    expect([served, bulk]).toEqual([1, 1]);
    expect(slowed).toBeLessThan(0.02);
  });
});

describe('hints to the millisecond', () => {
  test.each([
    ['bulk', 1],
    ['interactive', 1.7],
  ])('do not bring eight clients of %s calls back for each token of a bucket', (priority, mostRefusals) => {
    const results = batches('bucket', { exact: true, limit: 100, windowMs: 1000, calls: 1000, clients: 8, priority });
    expect(results.map((result) => result.served)).toEqual(SEEDS.map(() => 1));
    expect(median(results, 'refusals')).toBeLessThan(mostRefusals);
    expect(median(results, 'finish')).toBeLessThan(1.25);
  });

  test('that are no longer than a reply still show a concurrency limit', () => {
    const settings = { exact: true, limit: 4, windowMs: 150, calls: 200, clients: 1, priority: 'interactive' };
    expect(median(batches('concurrency', { ...settings, batches: 2 }), 'refusals')).toBeLessThan(0.35);
  });
});

describe.each(RATE_SHAPES)('a %s limit', (shape) => {
  test('that RateLimit fields report is never run into', () => {
    expect(batches(shape, { clients: 1, headers: true }).map((result) => result.refusals)).toEqual(SEEDS.map(() => 0));
  });

  test.each(['bulk', 'interactive'])('that is stated is never run into by %s calls', (priority) => {
    const options = { rate: { limit: 40, windowMs: 2000 } };
    for (const result of batches(shape, { clients: 1, priority, options, roundTripMs: 50 })) {
      expect(result).toMatchObject({ served: 1, refusals: 0 });
    }
  });

  test.each([
    ['reported', { headers: true }],
    ['reported on another route', { headers: true, bulkRoute: 'GET /export' }],
    ['stated', { options: { rate: { limit: 40, windowMs: 2000 } } }],
  ])('that is %s lets a backfill slow no customer', (_name, settings) => {
    const results = SEEDS.map((seed) => lanes(seed, { ...usual(shape), ...settings }));
    expect(['served', 'slowed', 'bulk'].map((key) => median(results, key))).toEqual([1, 0, 1]);
  });
});

describe.each([
  [8, 300],
  [4, 100],
  [8, 700],
  [50, 300],
])('a concurrency limit of %d, with replies of %d ms, that RateLimit fields report as a rate', (limit, windowMs) => {
  const settings = { shape: 'concurrency', limit, windowMs, headers: true };

  test.each(['bulk', 'interactive'])('is not waited out by %s calls', (priority) => {
    const results = batches('concurrency', { ...settings, clients: 1, calls: 40 * limit, priority });
    expect(median(results, 'finish')).toBeLessThan(1.4);
  });

  test('serves a backfill beside customers, and slows none of them', () => {
    const results = SEEDS.map((seed) => lanes(seed, settings));
    expect(['served', 'slowed', 'bulk'].map((key) => median(results, key))).toEqual([1, 0, 1]);
    expect(median(results, 'bulkFinish')).toBeLessThan(3);
  });
});

test.each([300, 700])('RateLimit fields hardly slow clients that share 8 places of %d ms', (windowMs) => {
  const settings = { ...usual('concurrency'), windowMs, priority: 'interactive' };
  const seeds = Array.from({ length: 21 }, (_, index) => index + 1);
  const [shown, hidden] = [true, false].map((headers) => seeds.map((seed) => batch(seed, { ...settings, headers })));
  expect(median(shown, 'finish')).toBeLessThan(1.07 * median(hidden, 'finish'));
});

test.each(RATE_SHAPES)('a %s limit that was hardly used is not taken for a concurrency limit', (shape) => {
  const world = new World(1, provider({ ...usual(shape), headers: true, workMs: 100 }));
  const start = world.client({ deadlineMs: 60_000 });
  world.arrivals(3, 0, 20_000, (atMs) => start({ atMs }));
  for (let made = 0; made < 200; made++) start({ atMs: 20_000 });
  expect([share(world.run().calls, succeeded), refusals(world.calls)]).toEqual([1, 0]);
});

describe('a 429 that is not about every call', () => {
  const run = (serve, describeCall, perSecond = 100) => {
    const world = new World(1, (request) => serve(request, world.clock.random()));
    const start = world.client({ deadlineMs: 30_000 });
    world.arrivals(perSecond, 0, 30_000, (atMs) => start({ atMs, ...describeCall(world.clock.random()) }));
    return world.run();
  };

  test.each([
    ['one route', 0.6, (bad) => ({ route: bad ? 'GET /search' : 'GET /' })],
    ['one route that takes nearly all calls', 0.99, (bad) => ({ route: bad ? 'GET /search' : 'GET /' })],
    ['one tenant', 0.95, (bad) => ({ partition: bad ? 'noisy' : 'quiet' })],
    ['one resource of a route', 0.05, () => ({})],
    ['most resources of a route', 0.6, () => ({})],
  ])('on %s does not hold the others, and is not hammered', (_name, badShare, place) => {
    for (const hintMs of [undefined, 1000, 3_600_000]) {
      const world = run(
        ({ call }) => (call.bad ? throttled(hintMs) : served),
        (draw) => ({ bad: draw < badShare, ...place(draw < badShare) }),
      );
      const healthy = world.calls.filter((call) => !call.bad);
      expect(share(healthy, succeeded)).toBe(1);
      expect(latencyMs(healthy, 0.99)).toBeLessThan(50);
      expect(world.requests.length / world.calls.length).toBeLessThan(1.4);
    }
  });

  test('RateLimit fields of one end user among many hold nobody else', () => {
    const limiters = Array.from({ length: 50 }, () => provider({ ...usual('fixed'), windowMs: 60_000, headers: true }));
    const world = run(
      (request) => limiters[request.call.user](request),
      (draw) => ({ user: draw < 0.5 ? 0 : Math.ceil(draw * 98) - 49 }),
      50,
    );
    const others = world.calls.filter((call) => call.user > 0);
    expect(share(others, succeeded)).toBe(1);
    expect(latencyMs(others, 0.99)).toBeLessThan(50);
  });

  test.each([
    [0.05, 'interactive'],
    [0.2, 'interactive'],
    [0.05, 'bulk'],
  ])('at random on %d of %s requests costs only those their wait', (chance, priority) => {
    const world = run(
      (_request, draw) => (draw < chance ? throttled(1000) : served),
      () => ({ priority }),
    );
    expect(share(world.calls, succeeded)).toBe(1);
    expect(latencyMs(world.calls, 0.5)).toBeLessThan(priority === 'bulk' ? 1000 : 50);
  });
});

test.each([[{ maxConcurrent: 2 }], [{ rate: { limit: 10, windowMs: 1000 } }]])(
  'at twice what %j allows, the requests that are sent still have time to be answered',
  (limit) => {
    const world = new World(1, () => ({ class: 'success', workMs: 150 + 100 * world.clock.random() }));
    const start = world.client({ ...limit, deadlineMs: 1500 });
    world.arrivals(20, 0, 30_000, (atMs) => start({ atMs }));
    expect(share(world.run().requests, ({ outcome }) => outcome.class === 'success')).toBeGreaterThan(0.98);
    expect(share(world.calls, succeeded)).toBeGreaterThan(0.42);
  },
);

test('a batch is served by a provider whose Retry-After is always 0', () => {
  const limited = provider(usual('fixed'));
  const world = new World(1, (request) => {
    const answer = limited(request);
    return answer.class === 'throttled' ? throttled(0) : answer;
  });
  const start = world.client({ deadlineMs: 30_000 });
  for (let made = 0; made < 160; made++) start();
  expect(share(world.run().calls, succeeded)).toBe(1);
  expect(world.requests.length).toBeLessThan(2.2 * 160);
});

test('a report of "0 left" is not believed once a request is served in spite of it', () => {
  const world = new World(1, () => ({ class: 'success', workMs: 600, report: { remaining: 0, resetMs: 50_000 } }));
  const start = world.client({ deadlineMs: 2000 });
  start();
  for (let made = 0; made < 40; made++) start({ atMs: 1000 });
  expect(share(world.run().calls, succeeded)).toBe(1);
});

test('calls that wait behind one throttled resource find out that they need not', () => {
  const world = new World(1, ({ call }) => (call.bad ? throttled(8000) : served));
  const start = world.client({ deadlineMs: 30_000, maxAttempts: 1 });
  start({ bad: true });
  const [, ...siblings] = [true, false, false, false].map((bad) => start({ atMs: 100, bad }));
  world.run();
  expect(latencyMs(siblings, 1)).toBeLessThan(200);
});

test('one stray refusal holds no call that comes after its wait', () => {
  const world = new World(1, ({ atMs }) => (atMs < 100 ? throttled(1000) : served));
  const start = world.client();
  start();
  const later = Array.from({ length: 100 }, () => start({ atMs: 3000 }));
  world.run();
  expect(later.filter(({ requests }) => requests[0].sentAtMs > 3000)).toEqual([]);
});

test('one absurd hint holds later bulk calls for a minute, and other calls not at all', () => {
  const world = new World(1, ({ atMs }) => (atMs < 100 ? throttled(86_400_000) : served));
  const start = world.client();
  const first = start({});
  const bulk = start({ atMs: 1000, priority: 'bulk', deadlineMs: 120_000 });
  const later = Array.from({ length: 20 }, () => start({ atMs: 70_000 }));
  const soon = start({ atMs: 2000, route: 'GET /other' });
  world.run();
  expect([first.outcome, bulk.outcome, soon.outcome]).toEqual(['deadline', 'success', 'success']);
  expect(bulk.endedAtMs).toBeLessThan(61_000);
  expect(latencyMs([soon, ...later], 1)).toBeLessThan(500);
});

test.each([
  [1, 40],
  [10, 400],
])('200 clients of %d calls, all told to wait 2 s, return spread out and none early', (each, most) => {
  const world = new World(1, ({ call }) => (call.requests.length === 1 ? throttled(2000) : { class: 'success' }));
  for (let client = 0; client < 200; client++) {
    const start = world.client();
    for (let made = 0; made < each; made++) start();
  }
  const returnsMs = world.run().calls.map((call) => call.requests[1].atMs);
  expect(share(world.calls, succeeded)).toBe(1);
  expect(Math.min(...returnsMs)).toBeGreaterThan(2000);
  expect(peak(returnsMs, 100)).toBeLessThanOrEqual(most);
});

test('bulk work on a healthy server starts slowly, once, and loses no call to it', () => {
  const world = new World(1, () => ({ class: 'success', workMs: 200 }));
  const start = world.client({ maxQueued: 500 });
  const burst = (atMs) => Array.from({ length: 1000 }, () => start({ atMs, priority: 'bulk', deadlineMs: 2000 }));
  const [, warm] = [burst(0), burst(5000)];
  world.run();
  expect(share(world.calls, succeeded)).toBe(1);
  expect(latencyMs(warm, 1)).toBeLessThan(450);
});

test('under any limit and any mix, stated limits hold, no hint is cut short, and everything drains', () => {
  const scenario = fc.record({
    seed: fc.integer({ min: 1, max: 1e6 }),
    shape: fc.constantFrom(...SHAPES),
    limit: fc.integer({ min: 1, max: 100 }),
    windowMs: fc.integer({ min: 100, max: 20_000 }),
    headers: fc.boolean(),
    hints: fc.boolean(),
    faults: fc.constantFrom(0, 0.1, 0.9),
    maxConcurrent: fc.option(fc.integer({ min: 1, max: 20 }), { nil: undefined }),
    rate: fc.option(
      fc.record({ limit: fc.integer({ min: 1, max: 50 }), windowMs: fc.integer({ min: 10, max: 5000 }) }),
      {
        nil: undefined,
      },
    ),
    maxQueued: fc.constantFrom(0, 5, 10_000),
    storeMs: fc.constantFrom(undefined, 1, 300),
  });
  const property = fc.property(scenario, ({ seed, faults, maxConcurrent, rate, maxQueued, storeMs, ...limit }) => {
    const limited = provider(limit);
    const world = new World(seed, (request) => (random() < faults ? { class: 'overloaded' } : limited(request)));
    const { random } = world.clock;
    const pick = (...choices) => choices[Math.floor(random() * choices.length)];
    const takeToken = (answer) => world.clock.after(storeMs * random(), () => answer(pick(0, 0, 50)));
    const start = world.client({ maxConcurrent, rate, maxQueued }, { rate: rate && storeMs && (() => takeToken) });
    for (let made = 0; made < 150; made++) {
      start({
        atMs: pick(0, 3000, random() * 20_000),
        priority: pick('critical', 'interactive', 'bulk'),
        route: pick('GET /a', 'GET /a', 'GET /b', `GET /${made}`),
        deadlineMs: pick(100, 5000, 60_000),
        abortAfterMs: maxConcurrent ? undefined : pick(undefined, undefined, random() * 3000),
      });
    }
    expectSound(world.run());

    const sentMs = world.requests.map((request) => request.sentAtMs);
    if (rate) expect(peak(sentMs, rate.windowMs)).toBeLessThanOrEqual(rate.limit);
    const openAt = (atMs) => world.requests.filter((r) => r.sentAtMs <= atMs && atMs < r.answeredAtMs).length;
    if (maxConcurrent) expect(Math.max(...sentMs.map(openAt))).toBeLessThanOrEqual(maxConcurrent);
  });
  fc.assert(property, { seed: 6, numRuns: 120 });
});
