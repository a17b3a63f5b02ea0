import * as v from 'valibot';
import { milliseconds, modeOption, options, resolveOptions, wholeNumber } from '../../src/config/schema.js';

const schema = options({
  limit: wholeNumber(1),
  nested: v.optional(options({ waitMs: v.optional(milliseconds(), 5) }), {}),
  mode: modeOption,
});

test.each([
  [{ limit: 0 }, 'f(): option "limit" is 0, but it must be a whole number of at least 1.'],
  [{ limit: '3' }, `option "limit" is '3', but it must be a whole number`],
  [{ limit: Number.NaN }, 'option "limit" is NaN'],
  [{}, 'option "limit" is undefined, but it must be given.'],
  [{ limit: 1, limt: 2 }, 'option "limt" is 2, but it must be left out: the known options are limit, nested, mode.'],
  [{ limit: 1, nested: { waitMs: 2 ** 31 } }, 'option "nested.waitMs" is 2147483648'],
  [{ limit: 1, mode: 'dry' }, `option "mode" is 'dry', but it must be 'enforce', 'shadow' or a function.`],
  [{ max: 2 }, 'option "max" is 2, but it must be left out'],
  [{ limit: 1, password: 'hunter2' }, 'option "password" is set, but'],
  [{ limit: 1, headers: { authorization: 'hunter2' } }, 'option "headers" is set, but'],
  [{ limit: 'redis://:hunter2@cache:6379' }, `is 'redis://REDACTED:REDACTED@cache:6379', but`],
  [5, 'the options argument is 5, but it must be an object'],
])('refuses %j by name', (input, message) => {
  expect(() => resolveOptions('f()', schema, input)).toThrow(message);
});

test('fills in defaults, and asks a mode function each time', () => {
  let mode = 'shadow';
  const resolved = resolveOptions('f()', schema, { limit: 1, mode: () => mode });
  expect(resolved.nested).toEqual({ waitMs: 5 });
  expect(resolved.mode()).toBe(true);
  mode = 'enforce';
  expect(resolved.mode()).toBe(false);
});
