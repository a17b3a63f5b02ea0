import fc from 'fast-check';
import { parseDuration } from '../../src/config/duration.js';

test.each([
  ['500ms', 500],
  ['1.1s', 1100],
  ['.5 s', 500],
  ['2 min', 120_000],
  ['2\u00a0min', 120_000],
  ['15m', 900_000],
  [' 2 Hours ', 7_200_000],
  ['1h30m', 5_400_000],
  ['1 min 30 secs', 90_000],
  ['40 days', 3_456_000_000],
  ['0s', 0],
])('reads %j as %d ms', (text, ms) => {
  expect(parseDuration(text)).toEqual({ ms });
});

test.each([
  ['5', /with its unit/],
  ['', /with its unit/],
  ['1h30', /with its unit/],
  ['1:30', /with its unit/],
  ['-5s', /with its unit/],
  ['1e3s', /with its unit/],
  ['1 000 ms', /with its unit/],
  ['1h 5 mnis', /with its unit/],
  ['about 5s', /with its unit/],
  ['5s 5s', /with its unit/],
  ['1,5s', /without a comma/],
  ['1,500ms', /without a comma/],
  ['1 m', /'min' or 'ms'/],
  ['1M', /'min' or 'ms'/],
  ['1 month', /in days/],
  ['1y', /in days/],
  [`${'9'.repeat(64)}s`, /with its unit/],
])('refuses to guess at %j', (text, mustBe) => {
  expect(parseDuration(text)).toEqual({ mustBe: expect.stringMatching(mustBe) });
});

test('adds up any descending parts', () => {
  const amount = fc.nat(999);
  fc.assert(
    fc.property(amount, amount, amount, amount, fc.constantFrom('', ' '), (h, min, s, ms, gap) => {
      const text = [`${h}${gap}h`, `${min}${gap}min`, `${s}${gap}s`, `${ms}${gap}ms`].join(gap);
      expect(parseDuration(text)).toEqual({ ms: ((h * 60 + min) * 60 + s) * 1000 + ms });
    }),
    { seed: 1 },
  );
});
