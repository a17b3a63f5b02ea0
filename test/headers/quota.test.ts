import { field, readQuotas } from '../../src/headers/quota.js';

const NOW_MS = Date.parse('2027-03-09T12:00:00Z');
const requests = (remaining, resetMs?) => ({ remaining, resetMs, countsRequests: true });

test.each([
  ['drafts 8 to 11', { ratelimit: '"default";r=5;t=30' }, [requests(5, 30_000)]],
  ['draft 12', { ratelimit: '"default";a=5;w=30' }, [requests(5, 30_000)]],
  ['draft 7', { ratelimit: 'limit=10, remaining=5, reset=30' }, [requests(5, 30_000)]],
  ['draft 6', { 'ratelimit-remaining': '5', 'ratelimit-reset': '30' }, [requests(5, 30_000)]],
  ['several limits', { ratelimit: ['"a";r=0;t=1', '"b";r=7'] }, [requests(0, 1000), requests(7)]],
  ['a Unix time', { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1804593630' }, [requests(0, 30_000)]],
  ['a count with parameters', { 'ratelimit-remaining': '76;w=21600' }, [requests(76)]],
  ['an overdrawn count as none left', { 'x-ratelimit-remaining': '-3' }, [requests(0)]],
  ['a reset with no count', { 'x-rate-limit-reset': '30' }, [requests(undefined, 30_000)]],
  [
    'a delay in preference to an instant',
    { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1804593630', 'x-ratelimit-reset-after': '1.5' },
    [requests(0, 1500)],
  ],
  [
    'tokens apart from requests',
    { 'x-ratelimit-remaining-requests': '9', 'x-ratelimit-remaining-tokens': '0', 'x-ratelimit-reset-tokens': '6m0s' },
    [requests(9), { remaining: 0, resetMs: 360_000, countsRequests: false }],
  ],
  ['nothing from other headers', { 'x-remaining': '0', 'x-ratelimit-limit': '10', 'ratelimit-policy': '"a";q=1' }, []],
  ['nothing from a field that does not parse', { ratelimit: '"a";r=0;t=1, "b' }, []],
  ['nothing from a count that is not one', { 'x-ratelimit-remaining': '0xyz' }, []],
  ['nothing from a count too large to be a number', { 'x-ratelimit-remaining': '9'.repeat(400) }, []],
  ['no number from values of the wrong type or sign', { ratelimit: '"a";r="0";t=-1' }, [requests(undefined)]],
])('reads %s', (_form, headers, expected) => {
  expect(readQuotas(headers, () => NOW_MS)).toEqual(expected);
});

test('a field is read up to 2,048 characters', () => {
  expect([2048, 2049].map((length) => field({ name: 'a'.repeat(length) }, 'name')?.length)).toEqual([2048, undefined]);
});
