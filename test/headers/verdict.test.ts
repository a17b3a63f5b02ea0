import { readVerdict } from '../../src/headers/verdict.js';

// test/client/dialects.test.ts holds each provider's own responses. These rows are the rules that rank them.
const NOW_MS = Date.parse('2027-03-09T12:00:00Z');
const verdict = (status, headers = {}, json?) => readVerdict({ status, headers, json }, NOW_MS);

test.each([
  ['an unknown status is terminal', 599, {}, undefined, 'terminal'],
  ['a hint does not revive a 404', 404, { 'retry-after': '1' }, undefined, 'terminal'],
  ['a hint makes a 403 a throttle', 403, { 'retry-after': '1' }, undefined, 'throttled'],
  ['a quota that is not spent does not', 403, { ratelimit: '"a";r=3;t=9' }, undefined, 'terminal'],
  ['the server may ask for a retry', 409, { 'x-should-retry': ' TRUE ' }, undefined, 'transient'],
  ['asking does not change a known class', 429, { 'x-should-retry': 'true' }, undefined, 'throttled'],
  ['our quota refusal outranks the status', 503, { 'stormbrake-refused': 'quota' }, undefined, 'throttled'],
  ['our other refusals are not throttles', 429, { 'stormbrake-refused': 'retry-ratio' }, undefined, 'overloaded'],
  ['a billing code outranks a hint', 429, { 'retry-after': '1' }, { code: 'insufficient_quota' }, 'terminal'],
  ['similar words are no such code', 429, {}, { error: { message: 'insufficient_quota' } }, 'throttled'],
  ['a code counts only under its own status', 500, {}, { code: 'insufficient_quota' }, 'transient'],
  [
    'any item of a list may match',
    403,
    {},
    { error: { errors: [null, { reason: 'rateLimitExceeded' }] } },
    'throttled',
  ],
])('%s', (_behaviour, status, headers, json, expected) => {
  expect(verdict(status, headers, json).class).toBe(expected);
});

const spent = { ratelimit: '"a";r=0;t=3' };
const inBody = { retry_after: 4 };
const date = 'Tue, 09 Mar 2027 12:00:30 GMT';

test.each([
  ['milliseconds outrank seconds', { 'retry-after-ms': '1500', 'retry-after': '2' }, inBody, 1500, 'milliseconds'],
  ['Retry-After outranks a reset', { 'retry-after': '2', ...spent }, inBody, 2000, 'seconds'],
  ['a reset outranks the body', spent, inBody, 3000, 'ratelimit-reset'],
  ['junk falls through to the next source', { 'retry-after-ms': '-1', 'retry-after': 'soon' }, inBody, 4000, 'body'],
  [
    'every spent limit must clear',
    { ratelimit: '"a";r=0;t=3, "b";r=0;t=8, "c";r=1;t=99' },
    {},
    8000,
    'ratelimit-reset',
  ],
  [
    "a date is read on the server's clock",
    { 'retry-after': date, date: date.replace(':30', ':25') },
    {},
    5000,
    'http-date',
  ],
  ['or on ours when that is junk', { 'retry-after': date, date: 'today' }, {}, 30_000, 'http-date'],
  ['a documented wait comes last', {}, { message: 'You hit a secondary rate limit' }, 60_000, 'body'],
])('%s', (_behaviour, headers, json, ms, source) => {
  expect(verdict(429, headers, json).hint).toEqual({ ms, source });
});

test('a reset with no count explains a 429, but not a 503', () => {
  expect([429, 503].map((status) => verdict(status, { 'ratelimit-reset': '3' }).hint?.ms)).toEqual([3000, undefined]);
});

test.each([
  [{ 'x-should-retry': 'false' }, true],
  [{ 'x-should-retry': 'true', 'stripe-should-retry': 'False' }, true],
  [{ 'x-should-retry': 'false, false' }, true],
  [{ 'x-should-retry': 'no' }, false],
  [{}, false],
])('%j is a veto: %s', (headers, vetoed) => {
  expect(verdict(503, headers).vetoed).toBe(vetoed);
});
