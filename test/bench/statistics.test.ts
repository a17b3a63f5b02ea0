import fc from 'fast-check';
import { span } from '../../bench/storm/model/arrivals.js';
import {
  goodputPercent,
  median,
  peak,
  percentile,
  recoverySeconds,
  servedLatencyMs,
  timeToFailMs,
} from '../../bench/storm/model/statistics.js';

const call = (atMs, tookMs, served = true) => ({ id: 0, workMs: 0, atMs, startMs: atMs, endMs: atMs + tookMs, served });
/** One call every 10 ms for 10 s. */
const steady = (make) => Array.from({ length: 1_000 }, (_, index) => make(10 * index));

test.each([
  [[], 50, null],
  [[7], 99, 7],
  [[40, 10, 30, 20], 50, 20],
  [[40, 10, 30, 20], 51, 30],
  [[100, 9, 20], 100, 100],
])('the percentile of %j at %d is %s', (values, percent, expected) => {
  expect(percentile(values, percent)).toBe(expected);
});

test.each([
  [[], null],
  [[3, 1, 2], 2],
  [[4, 1, 2, 3], 2.5],
  [[1, Infinity, 2], 2],
  [[1, Infinity], Infinity],
])('the median of %j is %s', (values, expected) => {
  expect(median(values)).toBe(expected);
});

test('a peak is the fullest window, wherever it begins', () => {
  const inWindow = (times, from) => times.filter((atMs) => atMs >= from && atMs < from + 100).length;
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 0, max: 500 }), { maxLength: 60 }), (times) => {
      expect(peak(times, 100)).toBe(Math.max(0, ...times.map((from) => inWindow(times, from))));
    }),
    { seed: 1 },
  );
});

test('latency runs from when a call was due, and failures are timed apart from answers', () => {
  const outcomes = [{ ...call(0, 50), startMs: 40 }, call(0, 900, false)];
  expect([servedLatencyMs(outcomes, 99), timeToFailMs(outcomes)]).toEqual([50, 900]);
});

test.each([
  ['all of a load that is under capacity', 500, (atMs) => call(atMs, 20), 100],
  ['every other call, at twice the capacity', 50, (atMs) => call(atMs, 20, atMs % 20 === 0), 100],
  ['one call in four, at twice the capacity', 50, (atMs) => call(atMs, 20, atMs % 40 === 0), 50],
  ['nothing for answers that come once the load is over', 100, (atMs) => call(atMs, 5_020), 50],
])('goodput counts %s', (_what, capacity, make, expected) => {
  expect(goodputPercent(steady(make), span(0, 10_000), capacity, 20)).toBe(expected);
});

test.each([
  ['is at once when nothing fails', (atMs) => call(atMs, 20), 0],
  ['waits for the failures to end', (atMs) => call(atMs, 20, atMs >= 3_000), 3],
  ['does not count a lull before a relapse', (atMs) => call(atMs, 20, atMs < 5_000 || atMs >= 6_000), 6],
  ['waits for answers, not only for calls that will get one', (atMs) => call(atMs, Math.max(20, 4_000 - atMs)), 3.1],
  ['never comes while a fifth fail', (atMs) => call(atMs, 20, atMs % 50 > 0), Infinity],
])('recovery %s', (_what, make, expected) => {
  expect(recoverySeconds(steady(make), span(0, 10_000))).toBe(expected);
});
