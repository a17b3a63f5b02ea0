import fc from 'fast-check';
import { longestWait, parseWait } from '../../src/headers/wait-value.js';

const NOW_MS = Date.parse('2027-03-09T12:00:00Z');

test.each([
  ['whole seconds', '4', 1000, 4000],
  ['zero', '0', 1000, 0],
  ['a leading zero as decimal', '010', 1000, 10_000],
  ['a fraction', '0.75', 1000, 750],
  ['a fraction that binary cannot hold', '1.1', 1000, 1100],
  ['part of a millisecond as a whole one', '0.2', 1, 1],
  ['past spaces', ' \t4 ', 1000, 4000],
  ['milliseconds that would be a Unix time in seconds', '1804593605', 1, 1_804_593_605],
  ['the longest delay', '999999999', 1000, 999_999_999_000],
  ['a Go duration', '2m0s', 1000, 120_000],
  ['every unit', '1d1h1m1s1ms1000us1000µs1000000ns', 1000, 90_061_004],
  ["a duration in its own unit, whatever the header's", '1.5s', 1, 1500],
])('reads %s', (_form, value, unitMs, ms) => {
  expect(parseWait(value, unitMs, NOW_MS)).toEqual({ ms, instant: false });
});

test.each([
  ['Unix seconds', '1804593605', 5000],
  ['Unix seconds with a fraction', '1804593605.25', 5250],
  ['Unix milliseconds', '1804593605000', 5000],
  ['an ISO time', '2027-03-09T12:00:05.5Z', 5500],
  ['an ISO time with an offset', '2027-03-09T07:00:05-0500', 5000],
  ['an HTTP date', 'Tue, 09 Mar 2027 12:00:05 GMT', 5000],
  ['a time that has passed as no wait', '2027-03-09T11:00:00Z', 0],
  ['an absurd number as the largest safe one', '9'.repeat(64), Number.MAX_SAFE_INTEGER],
])('reads %s', (_form, value, ms) => {
  expect(parseWait(value, 1000, NOW_MS)).toEqual({ ms, instant: true });
});

test.each([
  ...['', '-2', '+2', '90xyz', '1e3', '0x10', '1.', '1.2.3', '4 5', 'NaN', 'Infinity', '٤', 's', '5 s', '1m30', '-1s'],
  ...['2027-03-09', '2027-03-09T12:00:05', '2027-13-09T12:00:05Z', '2027-02-31T12:00:05Z', '2027-03-09T12:00:05+99:99'],
])('ignores %j', (value) => {
  expect(parseWait(value, 1000, NOW_MS)).toBeUndefined();
});

test('every way to write one wait gives that wait', () => {
  const property = fc.property(fc.nat(1e9 - 1), (ms) => {
    const seconds = (timeMs) => (timeMs / 1000).toFixed(3);
    const forms = [
      seconds(ms),
      `${ms}ms`,
      `${Math.floor(ms / 60_000)}m${seconds(ms % 60_000)}s`,
      seconds(NOW_MS + ms),
      String(NOW_MS + ms),
      new Date(NOW_MS + ms).toISOString(),
    ];
    expect(forms.map((form) => parseWait(form, 1000, NOW_MS)?.ms)).toEqual(forms.map(() => ms));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([
  ['the longer of two delays', '3, 20, 5', 20_000],
  ['a valid delay beside junk', 'junk, 5', 5000],
  ['one date, though it holds a comma', 'Tue, 09 Mar 2027 12:00:30 GMT', 30_000],
  ['the later of two dates', 'Tue, 09 Mar 2027 12:00:30 GMT, Tuesday, 09-Mar-27 12:00:40 GMT', 40_000],
  ['a date against a delay', '45, Tue, 09 Mar 2027 12:00:30 GMT', 45_000],
  ['nothing from commas alone', ',,', undefined],
])('a repeated field gives %s', (_behaviour, value, ms) => {
  expect(longestWait(value, 1000, NOW_MS)?.ms).toBe(ms);
});
