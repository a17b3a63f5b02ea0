import { poisson, seeded, span } from '../../bench/storm/model/arrivals.js';
import { pack } from '../../bench/storm/model/packing.js';
import { LIMITERS, lastAdmissionMs } from '../../bench/storm/model/provider-limits.js';
import { starvation } from '../../bench/storm/model/starvation.js';
import { WorkerPool } from '../../bench/storm/model/worker-pool.js';

describe('arrivals', () => {
  const draw = (seed) => poisson(seeded(seed), 500, span(1_000, 10_000));

  test('repeat with their seed alone', () => {
    expect(draw('a')).toEqual(draw('a'));
    expect(draw('a')).not.toEqual(draw('b'));
  });

  test('keep their rate, with exponential gaps', () => {
    const times = draw('a');
    const longGaps = times.filter((atMs, index) => atMs - times[index - 1] > 2);
    expect(times.length / 5_000).toBeCloseTo(1, 1);
    expect(longGaps.length / times.length).toBeCloseTo(1 / Math.E, 1);
  });

  test('are bounded', () => {
    expect(() => poisson(seeded('a'), 1e6, span(0, 1_000))).toThrow('limited to 200000');
  });
});

describe('a worker pool', () => {
  test('queues what its workers cannot start', () => {
    const pool = new WorkerPool(2);
    expect([0, 0, 0, 500].map((atMs) => pool.submit(atMs, 100))).toEqual([100, 100, 200, 600]);
  });

  test('does no work while frozen', () => {
    const pool = new WorkerPool(4, span(1_000, 4_000));
    expect([900, 950, 2_000, 5_000].map((atMs) => pool.submit(atMs, 100))).toEqual([1_000, 5_050, 5_100, 5_100]);
  });
});

describe.each(Object.keys(LIMITERS))('a %s limit', (shape) => {
  const limit = { limit: 8, windowMs: 256 };

  test('admits a caller that never rests at the ideal time, and no sooner', () => {
    const limiter = LIMITERS[shape](limit);
    let nowMs = 0;
    for (let admitted = 0; admitted < 30; ) {
      if (limiter(nowMs).admitted) admitted++;
      else nowMs++;
    }
    expect(nowMs).toBe(lastAdmissionMs(shape, limit, 30));
  });

  test('states a reset that is just long enough', () => {
    const limiter = LIMITERS[shape](limit);
    const verdicts = Array.from({ length: 9 }, () => limiter(0));
    expect(verdicts.map((verdict) => verdict.remaining)).toEqual([7, 6, 5, 4, 3, 2, 1, 0, 0]);
    const { resetMs } = verdicts[8];
    expect([limiter(resetMs - 1).admitted, limiter(resetMs).admitted]).toEqual([false, true]);
  });
});

test('runs are packed in order, and one that is too heavy goes alone', () => {
  expect(
    pack(
      [1, 2, 1, Infinity, 3],
      (weight) => weight,
      () => 'same',
      3,
    ),
  ).toEqual([[1, 2], [1], [Infinity], [3]]);
});

test('runs of different kinds are not packed together', () => {
  expect(
    pack(
      [1, 3, 2, 4],
      () => 1,
      (item) => item % 2,
      9,
    ),
  ).toEqual([
    [1, 3],
    [2, 4],
  ]);
});

test.each([
  ['keeps a prompt loop', { p95Ms: 5, maxMs: 60 }, undefined],
  ['keeps one burst in a short run', { p95Ms: 300, maxMs: 300 }, undefined],
  ['discards a loop that is often late', { p95Ms: 51, maxMs: 90 }, "the caller's event loop ran 51 ms late at p95"],
  ['discards one long stall', { p95Ms: 1, maxMs: 501 }, "the caller's event loop stalled for 501 ms"],
])('the starvation check %s', (_what, caller, expected) => {
  expect(starvation({ caller }, 1)).toBe(expected);
});
