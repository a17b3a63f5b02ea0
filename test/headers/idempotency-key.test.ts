import fc from 'fast-check';
import { serializeItem } from 'structured-headers';
import { parseIdempotencyKey } from '../../src/headers/idempotency-key.js';

test('reads any printable key that is quoted, and the same key bare if it can be', () => {
  const property = fc.property(fc.string({ minLength: 1, maxLength: 255 }), (key) => {
    expect(parseIdempotencyKey(serializeItem(key))).toBe(key);
    if (!key.startsWith('"')) expect(parseIdempotencyKey(key)).toBe(key.includes(' ') ? undefined : key);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('gives a printable key or none, whatever the field holds', () => {
  const property = fc.property(fc.constantFrom('', '"'), fc.string({ unit: 'binary-ascii' }), (start, rest) => {
    expect(parseIdempotencyKey(start + rest) ?? 'none').toMatch(/^[ -~]{1,255}$/);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
