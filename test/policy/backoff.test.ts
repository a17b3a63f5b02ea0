import fc from 'fast-check';
import { backoffMs, hintedWaitMs, JITTERS } from '../../src/policy/backoff.js';
import { draw, milliseconds } from '../support/arbitraries.js';

const sizes = { baseMs: 100, capMs: 1000 };

test.each([
  ['decorrelated starts at the base', 'decorrelated', 1, 0, 0, 100],
  ['decorrelated first draws up to three times the base', 'decorrelated', 1, 0, 0.5, 200],
  ['decorrelated then draws up to three times the last wait', 'decorrelated', 2, 300, 0.5, 500],
  ['decorrelated still spreads callers at the cap', 'decorrelated', 9, 1000, 0.5, 550],
  ['full may not wait at all', 'full', 1, 0, 0, 0],
  ['full doubles its ceiling with each retry', 'full', 3, 0, 0.5, 400],
  ['full stops doubling at the cap', 'full', 4, 0, 0.5, 500],
  ['full survives an exponent that overflows', 'full', 5000, 0, 0, 0],
  ['equal waits at least half of its ceiling', 'equal', 1, 0, 0, 100],
  ['equal draws on the other half', 'equal', 2, 0, 0.5, 300],
  ['equal stops doubling at the cap', 'equal', 12, 0, 0.5, 750],
] as const)('%s', (_behaviour, jitter, retry, previousMs, random, expected) => {
  expect(backoffMs({ jitter, ...sizes }, retry, previousMs, random)).toBe(expected);
});

const backoff = fc.record({ jitter: fc.constantFrom(...JITTERS), baseMs: milliseconds(1), capMs: milliseconds(1) });

test('no wait in a run of failures is negative or above the cap', () => {
  const property = fc.property(backoff, fc.array(draw, { minLength: 12, maxLength: 60 }), (rules, draws) => {
    let waitMs = 0;
    return draws.every((random, index) => {
      waitMs = backoffMs(rules, index + 1, waitMs, random);
      return waitMs >= 0 && waitMs <= rules.capMs;
    });
  });
  fc.assert(property, { seed: 1 });
});

test('callers in the same state draw different waits, even with the base above the cap', () => {
  const property = fc.property(backoff, fc.integer({ min: 1, max: 50 }), milliseconds(), (rules, retry, previousMs) => {
    expect(backoffMs(rules, retry, previousMs, 0.75)).toBeGreaterThan(backoffMs(rules, retry, previousMs, 0.25));
  });
  fc.assert(property, { seed: 1 });
});

describe('after a hint', () => {
  test.each([
    ['the backoff is added to it', 10_000, 100, Infinity, 0, 10_100],
    ['callers spread over half of it again', 10_000, 100, Infinity, 0.5, 12_600],
    ['the spread stops growing at 30 s', 3_600_000, 0, Infinity, 0.5, 3_615_000],
    ['room for exactly the whole spread leaves it whole', 1000, 100, 1600, 0.5, 1350],
    ['less room shrinks the jitter', 1000, 100, 1200, 0.5, 1100],
    ['too little room never shortens the hint', 1000, 100, 400, 0.5, 1000],
  ])('%s', (_behaviour, hintMs, ownMs, roomMs, random, expected) => {
    expect(hintedWaitMs(hintMs, ownMs, roomMs, random)).toBe(expected);
  });

  test('the wait is at least the hint, and fits whenever the hint does', () => {
    const property = fc.property(milliseconds(), milliseconds(), milliseconds(), draw, (hint, own, room, random) => {
      const waitMs = hintedWaitMs(hint, own, room, random);
      expect(waitMs).toBeGreaterThanOrEqual(hint);
      expect(waitMs).toBeLessThanOrEqual(Math.max(hint, room));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});
