import fc from 'fast-check';
import { QuotaBucket } from '../../src/policy/quota-bucket.js';

const quota = (limit, windowMs) => ({ name: 'default', algorithm: 'token-bucket' as const, limit, windowMs });

test.each([
  ['a first request leaves the rest', 4, 60_000, [0], { allowed: true, remaining: 3, resetMs: 15_000 }],
  ['the last token points at the next', 2, 1000, [0, 0], { allowed: true, remaining: 0, resetMs: 500 }],
  ['a refusal says when a token is due', 2, 1000, [0, 0, 200], { allowed: false, remaining: 0, resetMs: 300 }],
  ['refusals cost nothing', 1, 1000, [0, 1, 2, 3, 1000], { allowed: true, remaining: 0, resetMs: 1000 }],
  ['idle time saves up one bucket at most', 2, 1000, [0, 1e9], { allowed: true, remaining: 1, resetMs: 500 }],
  ['a clock that steps back refills nothing', 1, 1000, [5000, 0], { allowed: false, remaining: 0, resetMs: 1000 }],
  ['a 40-day window holds', 1, 3_456_000_000, [0, 2 ** 31], { allowed: false, remaining: 0, resetMs: 1_308_516_352 }],
])('%s', (_behaviour, limit, windowMs, times, expected) => {
  const bucket = new QuotaBucket();
  expect(times.map((nowMs) => bucket.take(quota(limit, windowMs), 1, nowMs)).at(-1)).toEqual(expected);
});

test('never grants more than the burst and the refill, and the wait that it names is always enough', () => {
  const gaps = fc.array(fc.double({ min: 0, max: 40, noNaN: true }), { maxLength: 200 });
  const property = fc.property(
    fc.integer({ min: 1, max: 20 }),
    fc.integer({ min: 1, max: 9999 }),
    gaps,
    (limit, windowMs, gapsMs) => {
      const bucket = new QuotaBucket();
      let nowMs = 0;
      let granted = 0;
      for (const gapMs of gapsMs) {
        nowMs += gapMs;
        const { allowed, resetMs } = bucket.take(quota(limit, windowMs), 1, nowMs);
        if (!allowed) {
          nowMs += resetMs;
          expect(bucket.take(quota(limit, windowMs), 1, nowMs).allowed).toBe(true);
        }
        expect(++granted).toBeLessThanOrEqual(limit + (nowMs * limit) / windowMs + 1e-9);
      }
    },
  );
  fc.assert(property, { seed: 1 });
});
