import { httpUrl, numberBetween, oneOf, readSettings } from '../../demo/settings.js';

const entries = { ROLE: oneOf(['web', 'orders']), PORT: numberBetween(0, 100, 7), NEXT: httpUrl };
const good = { ROLE: 'web', NEXT: 'http://127.0.0.1:1' };

test('an empty variable takes the default', () => {
  expect(readSettings(entries, { ...good, PORT: '' })).toEqual({ ...good, PORT: 7 });
});

test.each([
  [{ ROLE: '' }, 'ROLE must be set.'],
  [{ ROLE: 'db' }, 'ROLE must be one of web, orders, not "db".'],
  [{ PORT: '101' }, 'PORT must be a number from 0 to 100, not "101".'],
  [{ PORT: '8x' }, 'PORT must be a number from 0 to 100, not "8x".'],
  [{ NEXT: 'orders:3000' }, 'NEXT must be an http:// or https:// URL, not "orders:3000".'],
])('%j is refused by name', (change, message) => {
  expect(() => readSettings(entries, { ...good, ...change })).toThrow(message);
});
