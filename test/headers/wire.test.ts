import { validateHeaderValue } from 'node:http';
import fc from 'fast-check';
import { formatRefused, parseRefused, SHORT_NAME } from '../../src/headers/wire.js';
import { REFUSAL_REASONS } from '../../src/policy/vocabulary.js';

test.each([
  ['echoes an id', 'a-1', 'quota;call="a-1"'],
  ['has none to echo', undefined, 'quota'],
  ['drops an id that would close the quotes', 'a";call="b', 'quota'],
  ['drops an id that ends in a line break', 'a\n', 'quota'],
  ['drops an id that is too long', 'a'.repeat(65), 'quota'],
  ['drops a list of ids', ['a'], 'quota'],
])('a refusal %s', (_behaviour, callId, expected) => {
  expect(formatRefused('quota', callId)).toBe(expected);
});

test('a space may follow the semicolon', () => {
  expect(parseRefused('overload; call="a"')).toEqual({ reason: 'overload', callId: 'a' });
});

test.each([undefined, '', 'unknown', 'QUOTA', 'quota;call=a', 'quota;call="a', 'quota;call="a", quota;call="b"'])(
  '%j is not a refusal',
  (value) => expect(parseRefused(value)).toBeUndefined(),
);

test('any id gives a legal header, which reads back with that id or with none', () => {
  const ids = fc.oneof(fc.uuid(), fc.string(), fc.string({ unit: 'binary' }));
  const property = fc.property(fc.constantFrom(...REFUSAL_REASONS), ids, (reason, id) => {
    const value = formatRefused(reason, id);
    validateHeaderValue('stormbrake-refused', value);
    expect(parseRefused(value)).toEqual({ reason, callId: SHORT_NAME.test(id) ? id : undefined });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
