import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { fingerprintOf } from '../../src/express/idempotency/fingerprint.js';

const of = (json) => fingerprintOf({ method: 'POST', originalUrl: '/a' } as any, () => JSON.parse(json));

// Records outlive a deploy. If this changes, every retry across it gets 422, so the record's format must change too.
test('is a digest of exactly this text', () => {
  const text = 'POST /a [-2,2,-1,-1,-1][1,null,"x"]["a","b"]';
  expect(of('{"b":"x","a":[1,null]}')).toBe(createHash('sha256').update(text).digest('base64url').slice(0, 22));
});

test.each([
  ['{"__proto__":1}', '{"__proto__":2}'],
  ['[1e999]', '[null]'],
  ['[[1],2]', '[[1,2]]'],
  ['[{"a":1},{"b":1},{"a":1}]', '[{"a":1},{"b":1},{"b":1}]'],
  ['"\\ud800"', '"\\ud801"'],
  ['{"a":1}', '["a",1]'],
  ['[{"a":1},{"b":1}]', '[{"a":1},{"b":2}]'],
  ['[1,2]', '[2,1]'],
])('tells %s from %s', (one, other) => {
  expect(of(one)).not.toBe(of(other));
});

test.each<any>([
  ['URLSearchParams', (n) => new URLSearchParams({ n })],
  ['Map', (n) => new Map([['n', n]])],
  ['Date', (n) => ({ at: new Date(n) })],
  ['BigInt', (n) => [BigInt(n)]],
  ['Buffer', (n) => [Buffer.of(n)]],
  ['ArrayBuffer', (n) => new Uint8Array([n]).buffer],
])('looks inside a %s', (_kind, make) => {
  const [one, same, other] = [1, 1, 2].map((n) => fingerprintOf({} as any, () => make(n)));
  expect([one === same, one === other]).toEqual([true, false]);
});

test('ignores key order and spacing', () => {
  const reversed = (_key, value) =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).reverse())
      : value;
  const property = fc.property(fc.jsonValue(), (value) => {
    expect(of(JSON.stringify(value, reversed, 2))).toBe(of(JSON.stringify(value)));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('bodies that share a fingerprint are equal', () => {
  // So few keys and leaves that many pairs are equal, or nearly.
  const { body } = fc.letrec((tie) => ({
    body: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(0, -1, 'a', null),
      fc.array(tie('body'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('a', 'b'), tie('body'), { maxKeys: 2 }),
    ),
  }));
  const byFingerprint = new Map();
  for (const json of fc.sample(body, { seed: 1, numRuns: 5000 }).map((value) => JSON.stringify(value))) {
    const earlier = byFingerprint.get(of(json)) ?? json;
    expect([json, earlier, isDeepStrictEqual(JSON.parse(json), JSON.parse(earlier))]).toEqual([json, earlier, true]);
    byFingerprint.set(of(json), json);
  }
  expect(byFingerprint.size).toBeGreaterThan(500);
});
