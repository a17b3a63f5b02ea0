import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { fingerprintOf } from '../../src/express/idempotency/fingerprint.js';

const of = (json) => fingerprintOf({ method: 'POST', originalUrl: '/a' } as any, () => JSON.parse(json));

// Records outlive a deploy. If this changes, every retry across it gets 422, so the record's format must change too.
test('is a digest of exactly this text', () => {
  const text = 'POST /a {"pairs":["a",[1,null],"b","x"]}';
  expect(of('{"b":"x","a":[1,null]}')).toBe(createHash('sha256').update(text).digest('base64url').slice(0, 22));
});

test.each([
  ['{"__proto__":1}', '{"__proto__":2}'],
  ['{"a":1}', '{"pairs":["a",1]}'],
  ['{"a":1}', '["a",1]'],
  ['[{"a":1},{"b":1}]', '[{"a":1},{"b":2}]'],
  ['[1,2]', '[2,1]'],
])('tells %s from %s', (one, other) => {
  expect(of(one)).not.toBe(of(other));
});

test.each<any>([
  ['URLSearchParams', (n) => new URLSearchParams({ n })],
  ['Map', (n) => new Map([['n', n]])],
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
