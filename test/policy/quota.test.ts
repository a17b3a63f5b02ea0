import fc from 'fast-check';
import { QuotaBucket } from '../../src/policy/quota-bucket.js';
import { QuotaWindow, SLICES } from '../../src/policy/quota-window.js';

const SHAPES = {
  bucket: () => new QuotaBucket(),
  sliding: () => new QuotaWindow(true),
  fixed: () => new QuotaWindow(false),
};
const DAYS_40 = 3_456_000_000;

test.each<any>([
  ['bucket', 'a first request leaves the rest', 4, 60_000, [0], [true, 3, 15_000]],
  ['bucket', 'the last token points at the next', 2, 1000, [0, 0], [true, 0, 500]],
  ['bucket', 'a refusal says when a token is due', 2, 1000, [0, 0, 200], [false, 0, 300]],
  ['bucket', 'refusals cost nothing', 1, 1000, [0, 1, 2, 3, 1000], [true, 0, 1000]],
  ['bucket', 'idle time saves up one bucket at most', 2, 1000, [0, 1e9], [true, 1, 500]],
  ['bucket', 'a clock that steps back refills nothing', 1, 1000, [5000, 0], [false, 0, 1000]],
  ['bucket', 'a 40-day window holds', 1, DAYS_40, [0, 2 ** 31], [false, 0, DAYS_40 - 2 ** 31]],
  ['fixed', 'a refusal waits for the end of the window', 1, 60_000, [0, 40_000], [false, 0, 20_000]],
  ['fixed', 'all of it comes back at once', 2, 1000, [0, 999, 1000], [true, 1, 1000]],
  ['fixed', 'nothing is left, however many were refused', 3, 1000, Array(8).fill(0), [false, 0, 1000]],
  ['fixed', 'a 40-day window holds', 1, DAYS_40, [0, 2 ** 31], [false, 0, DAYS_40 - 2 ** 31]],
  ['sliding', 'there is no boundary to burst across', 2, 1000, [0, 999, 1000, 1001], [false, 0, 999]],
  ['sliding', 'a slice expires with its last request', 2, 3200, [0, 99, 3200], [false, 0, 99]],
  ['sliding', 'a 40-day window holds', 1, DAYS_40, [0, 2 ** 31], [false, 0, DAYS_40 - 2 ** 31]],
])('%s: %s', (shape, _behaviour, limit, windowMs, times, [allowed, remaining, resetMs]) => {
  const allowance = SHAPES[shape]();
  const decisions = times.map((nowMs) => allowance.take({ limit, windowMs }, 1, nowMs));
  expect(decisions.at(-1)).toMatchObject({ allowed, remaining, resetMs });
});

test.each(['fixed', 'sliding'])('%s: a cost given back late is not taken off a later window', (shape) => {
  const allowance = SHAPES[shape]();
  const terms = { limit: 1, windowMs: 1000 };
  const { ticket } = allowance.take(terms, 1, 0);
  allowance.take(terms, 1, 1000);
  allowance.giveBack(1000, 1, ticket);
  expect(allowance.take(terms, 1, 1000).allowed).toBe(false);
});

const steps = fc.array(
  fc.record({ gapMs: fc.double({ min: 0, max: 40, noNaN: true }), cost: fc.nat(5), waits: fc.boolean() }),
  { maxLength: 150, size: 'max' },
);
const terms = fc.record({ limit: fc.integer({ min: 1, max: 20 }), windowMs: fc.integer({ min: 1, max: 2000 }) });

/** The requests granted to a caller who sometimes waits as it was told, which must always be enough. */
function grants(allowance, quota, plan) {
  const granted: { atMs: number; cost: number }[] = [];
  let nowMs = 0;
  for (const step of plan) {
    const cost = 1 + (step.cost % quota.limit);
    nowMs += step.gapMs;
    const { allowed, resetMs } = allowance.take(quota, cost, nowMs);
    if (resetMs < 1) throw new Error(`A wait of ${resetMs} ms`);
    if (!allowed && !step.waits) continue;
    if (!allowed) {
      nowMs = Math.floor(nowMs) + resetMs;
      if (!allowance.take(quota, cost, nowMs).allowed) throw new Error(`${resetMs} ms was not enough`);
    }
    granted.push({ atMs: Math.floor(nowMs), cost });
  }
  return granted;
}

test.each([
  ['bucket', 2],
  ['fixed', 2],
  ['sliding', 1],
])('%s: a named wait is enough, and no span of one window holds over %i times the limit', (shape, times) => {
  const property = fc.property(terms, steps, (quota, plan) => {
    const granted = grants(SHAPES[shape](), quota, plan);
    const usedFrom = (fromMs) =>
      granted.reduce((sum, { atMs, cost }) => sum + (atMs >= fromMs && atMs < fromMs + quota.windowMs ? cost : 0), 0);
    expect(Math.max(0, ...granted.map(({ atMs }) => usedFrom(atMs)))).toBeLessThanOrEqual(times * quota.limit);
  });
  fc.assert(property, { seed: 1 });
});

test('bucket: never grants more than the burst and the refill', () => {
  const property = fc.property(terms, steps, (quota, plan) => {
    let used = 0;
    return grants(new QuotaBucket(), quota, plan).every(({ atMs, cost }) => {
      used += cost;
      return used * quota.windowMs <= quota.limit * (quota.windowMs + atMs);
    });
  });
  fc.assert(property, { seed: 1 });
});

test('sliding: a caller that never lets up loses at most one slice of each window', () => {
  const allowance = new QuotaWindow(true);
  let granted = 0;
  for (let nowMs = 0; nowMs < 32_000; nowMs++) {
    granted += Number(allowance.take({ limit: 100, windowMs: 1000 }, 1, nowMs).allowed);
  }
  expect(granted).toBeGreaterThanOrEqual((3200 * SLICES) / (SLICES + 1));
});
