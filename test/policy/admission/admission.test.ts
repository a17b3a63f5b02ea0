import fc from 'fast-check';
import { Ticket } from '../../../src/policy/admission/ticket.js';
import { CALM, calm } from './calm.js';
import {
  blackout,
  cpu,
  MISCHIEF,
  metastable,
  overload,
  rogueOnQuietRoute,
  servedShare,
  slowingSurge,
  slowUploads,
} from './scenarios.js';
import { World } from './world.js';

/** What must hold after any run. That the run ended at all shows that no timer repeats for ever. */
function expectSettled({ admission, attempts, nowMs }) {
  expect(admission.waiting).toBe(0);
  for (const lane of admission.lanes.values()) {
    expect(lane.limit(nowMs + 600_000)).toBe(lane.ceiling);
    expect({ running: lane.running, waiting: lane.waiting }).toEqual({ running: 0, waiting: 0 });
    expect(lane.routes.all().filter((route) => route.running + route.room.size > 0)).toEqual([]);
  }
  expect(attempts.filter(({ outcomes, startedLate }) => outcomes !== 1 || startedLate).length).toBe(0);
}

describe('a healthy service refuses nothing and holds no plain request', () => {
  const VARIATIONS = [{ spread: 'wide' }, { stock: true, spread: 'exponential' }];
  test.each(Object.keys(CALM))('with %s', (name) => {
    for (const [seed, variation] of VARIATIONS.entries()) {
      const { world, refused, heldP99Ms } = calm(seed, name, variation);
      expect({ ...variation, refused, held: heldP99Ms > 50 }).toEqual({ ...variation, refused: 0, held: false });
      expectSettled(world);
    }
  });
});

describe.each(Object.keys(MISCHIEF))('one caller whose requests to a quiet route are %s', (mischief) => {
  const rogue = { address: 'rogue' };
  test.each([
    ['at another address', { rogue }],
    ['at the same address, who is more patient', { rogue: { claimedMs: 100 } }],
    ['who was there first, and seldom calls', { rogue, fromMs: -1000, perSecond: 1 }],
    ['who sends many requests, which are slow for the route', { rogue, perSecond: 50, workMs: 400 }],
    ['on any of four routes', { rogue, routes: 4 }],
    ['who sends bulk work', { rogue, honest: { priority: 'bulk' } }],
    ['who sends no headers', { rogue: { ...rogue, stock: true, timeoutMs: 600 }, honest: { stock: true } }],
  ])('does not get a caller refused %s', (_name, options) => {
    const { world, refused } = rogueOnQuietRoute(1, mischief, options);
    expect(refused).toBe(0);
    expectSettled(world);
  });
});

describe('while one caller is held', () => {
  /** From 1 s on, the route answers none of that caller's requests for 20 s. */
  function stalledBy(perSecond, routes = 1) {
    const world = new World(1);
    const route = () => `GET /${Math.floor(world.random() * routes)}`;
    const rogue = { rogue: true, address: 'rogue' };
    world.stream(perSecond, 0, 4000, (atMs) => ({
      ...rogue,
      route: route(),
      handler: world.sleeps(atMs < 1000 ? 20 : 20_000),
    }));
    const other = { rogue: true, address: 'other', route: 'GET /0' };
    const othersAttempts = () => world.attempts.filter(({ call }) => call.address === 'other');
    return { world, rogue, other, othersAttempts };
  }

  test('another that had to wait for the event loop does not wait behind it', () => {
    const { world, rogue, other, othersAttempts } = stalledBy(300);
    world.at(2700, () => {
      for (const ms of [25, 15]) world.call(2700, { rogue: true, route: 'GET /busy', handler: world.burns(ms) });
      for (const caller of [other, rogue]) world.call(2700, { ...other, ...caller, handler: world.sleeps(20) });
    });
    expectSettled(world.run());
    expect(othersAttempts()[0].heldMs).toBeLessThan(20);
  });

  test("another's arrivals do not each go through all of its requests", () => {
    const { world, other } = stalledBy(3000, 10);
    world.stream(100, 2500, 4000, () => ({ ...other, handler: (answer) => answer(false) }));
    const { serviceMs } = Ticket.prototype;
    let looks = 0;
    world.at(3000, () => {
      Ticket.prototype.serviceMs = function (nowMs) {
        if (nowMs < 4000) looks++;
        return serviceMs.call(this, nowMs);
      };
    });
    try {
      world.run();
    } finally {
      Ticket.prototype.serviceMs = serviceMs;
    }
    expect(looks / 3100).toBeLessThan(20);
  });

  test('another who meets the same stall is held too, however many requests are ahead of its own', () => {
    const { world, other, othersAttempts } = stalledBy(1000);
    world.at(1100, () => world.call(1100, { ...other, address: 'third', handler: world.sleeps(20_000) }));
    world.stream(200, 2500, 8000, () => ({ ...other, handler: world.sleeps(20_000) }));
    expectSettled(world.run());
    expect(othersAttempts().filter(({ dropped }) => !dropped).length).toBeLessThan(250);
  });
});

test.each([{}, { stock: true }, { workMs: 200 }, { perSecond: 200, slope: 0.3, workMs: 200 }])(
  'ever slower uploads get nothing held or refused: %j',
  (options) => {
    const { world, held } = slowUploads(1, options);
    expect(held).toBe(0);
    expectSettled(world);
  },
);

const manyCallers = (world) => ({ address: `${world.calls.length}` });
const rareUploads = (world) =>
  world.calls.length % 200 ? {} : { uploadMs: 15_000, timeoutMs: 60_000, stock: true, priority: 'bulk' };
const twoCallers = (world) => ({ address: world.calls.length % 5 ? 'large' : 'small' });

describe('a pool at three times its capacity', () => {
  test.each([
    ['10 workers of 200 ms', {}],
    ['100 workers', { workers: 100, fromMs: 1000, lengthMs: 2000 }],
    ['work of 20 ms', { workMs: 20, fromMs: 500, lengthMs: 2000 }],
    ['everything ten times as slow', { time: 10 }],
    ['timeouts of 10 s', { timeoutMs: 10_000, lengthMs: 30_000 }],
    ['30 routes', { routes: 30, fromMs: 40_000 }],
    ['paths that never repeat', { routes: 1e9 }],
    ['a new caller for each call', { each: manyCallers }],
    ['two callers', { each: twoCallers }],
    ['slow uploads', { each: (world) => ({ uploadMs: 2000 * world.random() }), timeoutMs: 10_000, lengthMs: 30_000 }],
    ['a few very slow uploads', { each: rareUploads, lengthMs: 30_000 }],
    ['some cache hits', { wrap: (pool, world) => (answer) => (world.random() < 0.05 ? answer() : pool(answer)) }],
  ])('serves its capacity and its critical calls, with %s', (_name, options) => {
    const { world, goodput, critical, criticalP99 } = overload(1, options);
    expect(goodput).toBeGreaterThan(0.95);
    expect(critical).toBeGreaterThanOrEqual(0.99);
    expect(criticalP99).toBeLessThan(1);
    expectSettled(world);
  });

  test.each([
    ['callers that send no headers', { stock: true }],
    ['everything ten times as quick', { time: 0.1 }],
    ['a cold start', { stock: true, fromMs: 0 }],
    ['work of very uneven length', { spread: 'exponential' }],
    ['workers that slow to half their speed', { slowdown: 2 }],
    ['workers that slow to a third of their speed', { slowdown: 3, lengthMs: 30_000 }],
    [
      'handlers that do not answer a caller who has left',
      { wrap: (pool) => (answer, gone) => pool(() => gone() || answer()) },
    ],
  ])('serves most of its capacity, with %s', (_name, options) => {
    const { world, goodput } = overload(1, options);
    expect(goodput).toBeGreaterThan(0.85);
    expectSettled(world);
  });

  test('serves three quarters of its capacity with one worker, whose usual latency already has a queue in it', () => {
    expect(overload(1, { workers: 1, fromMs: 20_000, lengthMs: 60_000 }).goodput).toBeGreaterThan(0.75);
  });

  test.each([5, 2000])('does not get a healthy route of %d ms refused', (ms) => {
    const healthy = (world) => ({ route: 'GET /healthy', timeoutMs: 5000, stock: true, handler: world.sleeps(ms) });
    const beside = (world, toMs) => world.stream(20, 0, toMs, () => healthy(world));
    const { world, goodput } = overload(1, { fromMs: 10_000, beside });
    expect(world.attempts.filter(({ call, heldMs }) => call.route === 'GET /healthy' && !(heldMs < 50)).length).toBe(0);
    expect(goodput).toBeGreaterThan(0.9);
  });

  test('does not get a route refused that has never had a good answer', () => {
    const failing = { route: 'GET /denied', stock: true, handler: (answer) => answer(false) };
    const beside = (world, toMs) => world.stream(5, 0, toMs, () => failing);
    const { beside: answered } = overload(1, { routes: 5, fromMs: 10_000, lengthMs: 5000, beside });
    expect(answered).toBe(1);
  });

  test('is no longer limited once it can keep up', () => {
    const world = new World(1);
    const pool = world.pool(10, () => 200);
    const handler = (answer) => (world.nowMs < 8000 ? pool(answer) : world.sleeps(200)(answer));
    world.stream(25, 0, 2000, () => ({ handler }));
    world.stream(150, 2000, 20_000, () => ({ handler }));
    const limits: number[] = [];
    for (const atMs of [1000, 7000, 19_000])
      world.at(atMs, () => limits.push(world.admission.lanes.get('').limit(atMs)));
    world.run();
    expect(limits[1]).toBeLessThan(30);
    expect([limits[0], limits[2]]).toEqual([Infinity, Infinity]);
    expect(world.attempts.filter(({ dropped, endsAtMs }) => dropped && endsAtMs > 13_000).length).toBe(0);
  });
});

test.each([
  ['our client', {}, 1],
  ['a new caller for each call', { each: manyCallers }, 1],
  ['callers that send no headers', { stock: true }, 1.5],
  ['a freeze ten times as long', { workers: 4, freezeMs: 40_000 }, 3],
])('a pool that froze is soon back, with %s', (_name, options, timeouts) => {
  const { world, recovery, afterwards } = metastable(1, options);
  expect(recovery).toBeLessThanOrEqual(timeouts);
  expect(afterwards).toBeGreaterThan(0.99);
  expectSettled(world);
});

test.each([
  [0.01, false],
  [0.1, false],
  [0.1, true],
])('a pool that froze comes back though %d of its callers are patient (the rest stock: %s)', (share, stock) => {
  const each = (world) => (world.random() < share ? { timeoutMs: 10_000, stock: false } : {});
  const { world, afterwards } = metastable(1, { stock, each });
  expect(afterwards).toBeGreaterThan(0.97);
  expect(servedShare(world.calls.filter(({ timeoutMs }) => timeoutMs === 10_000))).toBe(1);
  expectSettled(world);
});

test.each([false, true])("others' short deadlines cost a patient caller nothing in a slowdown (stock: %s)", (stock) => {
  const world = new World(1);
  const handler = (answer) => world.sleeps((world.nowMs < 4000 ? 80 : 7000) * (0.8 + 0.4 * world.random()))(answer);
  world.stream(95, 0, 40_000, () => ({ handler, timeoutMs: 1000 }));
  world.stream(5, 0, 40_000, () => ({ handler, timeoutMs: 10_000, stock, address: 'patient' }));
  world.run();
  const patient = world.attempts.filter(({ call }) => call.address === 'patient');
  expect(patient.length).toBeGreaterThan(150);
  expect(patient.filter(({ heldMs }) => !(heldMs < 50))).toEqual([]);
});

test('an endless upload does not hide a stall', () => {
  const world = new World(1);
  const handler = (answer) => world.nowMs < 2000 && world.sleeps(20)(answer);
  world.stream(100, 0, 1900, () => ({ handler }));
  world.at(2000, () => world.call(2000, { handler, stock: true, rogue: true, uploadMs: 60_000, timeoutMs: 60_000 }));
  world.stream(100, 2001, 5000, () => ({ handler, rogue: true }));
  world.run();
  expect(world.attempts.filter(({ dropped }) => dropped).length).toBeGreaterThan(100);
});

test.each([{}, { stock: true }, { perSecond: 10 }, { perSecond: 20, lengthMs: 50_000 }])(
  'a route that lost its requests reopens within a probe or two: %j',
  (options) => {
    const { world, reopenedMs } = blackout(1, options);
    expect(reopenedMs).toBeLessThan(2500);
    expectSettled(world);
  },
);

test.each([
  {},
  { stock: true },
  { newConnection: true },
  { afterMs: 2 },
  { afterMs: 2, newConnection: true },
  { afterMs: 20 },
  { workMs: 100 },
  { workMs: 300, lengthMs: 30_000 },
])('a handler that burns CPU at twice its capacity serves that capacity: %j', (options) => {
  const { world, goodput } = cpu(1, options);
  expect(goodput).toBeGreaterThan(0.9);
  expectSettled(world);
});

test('a limit from a busy spell is lifted, though light traffic still touches it', () => {
  const world = new World(1);
  world.stream(200, 0, 2000, () => ({ handler: world.burns(10, 2), rogue: true }));
  world.stream(20, 2000, 15_000, () => ({ handler: world.sleeps(60) }));
  const limits: number[] = [];
  for (const atMs of [1900, 14_000]) world.at(atMs, () => limits.push(world.admission.lanes.get('').limit(atMs)));
  world.run();
  expect(limits.map(Number.isFinite)).toEqual([true, false]);
});

describe('when a surge meets work that slows to 7 s, the limit is seen to be a mistake before it refuses anyone', () => {
  test.each([{}, { rate: 10 }, { rate: 10, spread: 'wide' }])(
    'if the requests themselves get slower: %j',
    (options) => {
      expect(calm(1, 'a step in load while the handler slows by degrees', { time: 10, ...options }).refused).toBe(0);
    },
  );

  test.each([{}, { routes: 10 }, { perSecond: 50 }])('if the handler does, with timeouts of 10 s: %j', (options) => {
    const { world, refused } = slowingSurge(4, { fromMs: 200, lengthMs: 15_000, ...options });
    expect(refused).toBe(0);
    expectSettled(world);
  });
});

test.each([{ toMs: 500 }, { toMs: 500, timeoutMs: 1000 }])(
  'a pool that slows in a surge stays limited: %j',
  (options) => {
    expect(slowingSurge(1, { workers: 10, ...options }).goodput).toBeGreaterThan(0.85);
  },
);

test('groups and routes without end are folded, and still served', () => {
  const world = new World(1);
  let serial = 0;
  world.stream(200, 0, 1000, () => ({ handler: world.sleeps(1), group: `g${serial++ % 500}` }));
  world.stream(3000, 0, 1000, () => ({ handler: world.sleeps(1), route: `GET /${serial++ >> 5}` }));
  world.run();
  expect(world.admission.lanes.size).toBe(65);
  expect(world.admission.lanes.get('').routes.all()).toHaveLength(65);
  expect(servedShare(world.calls)).toBe(1);
});

test('whatever the traffic, the limits hold and every request is started or dropped once', () => {
  const stream = fc.record({
    perSecond: fc.integer({ min: 1, max: 150 }),
    fromMs: fc.nat(2000),
    kind: fc.constantFrom('pool', 'sleeps', 'burns', 'lost', 'fails'),
    workMs: fc.constantFrom(1, 20, 200, 3000),
    call: fc.record({
      group: fc.constantFrom('', 'other'),
      route: fc.constantFrom('GET /a', 'GET /b'),
      priority: fc.constantFrom('critical', 'interactive', 'bulk'),
      timeoutMs: fc.constantFrom(20, 1000, 60_000),
      stock: fc.boolean(),
      newConnection: fc.boolean(),
    }),
  });
  const limits = fc.record({
    maxConcurrent: fc.constantFrom(1, 8, Infinity),
    maxQueue: fc.constantFrom(0, 20, 10_000),
  });
  const property = fc.property(
    fc.nat(),
    limits,
    fc.array(stream, { minLength: 1, maxLength: 4 }),
    (seed, limits, streams) => {
      const world = new World(seed, limits);
      let mostRunning = 0;
      for (const { perSecond, fromMs, kind, workMs, call } of streams) {
        const work = {
          pool: world.pool(4, () => workMs * (0.5 + world.random())),
          sleeps: world.sleeps(workMs),
          burns: world.burns(Math.min(workMs, 20), 2),
          lost: () => {},
          fails: (answer) => answer(false),
        }[kind];
        const handler = (answer) => {
          mostRunning = Math.max(mostRunning, world.admission.lanes.get(call.group).running);
          work(answer);
        };
        world.stream(perSecond, fromMs, 4000, () => ({ ...call, handler }));
      }
      expectSettled(world.run());
      expect(mostRunning).toBeLessThanOrEqual(limits.maxConcurrent);
      expect(world.mostWaiting).toBeLessThanOrEqual(limits.maxQueue);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 20, endOnFailure: true });
});
