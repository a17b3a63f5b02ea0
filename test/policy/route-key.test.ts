import fc from 'fast-check';
import { routeKey } from '../../src/policy/route-key.js';

test.each([
  ['keeps a path of words', '/orders/recent', '/orders/recent'],
  ['keeps the root', '/', '/'],
  ['folds a number', '/orders/42/items', '/orders/*/items'],
  ['folds neighbouring ids one by one', '/2027/03/09', '/*/*/*'],
  ['folds a UUID', '/users/0b9f6c1e-7a52-4d0c-9e0a-3f6d2c8b1a47', '/users/*'],
  ['folds a prefixed id', '/charges/ch_3Nx9/', '/charges/*/'],
  ['keeps a version', '/v2/orders/v10', '/v2/orders/v10'],
  ['folds an id that only begins like a version', '/videos/v2abc', '/videos/*'],
])('%s', (_behaviour, path, expected) => {
  expect(routeKey('GET', path)).toBe(`GET ${expected}`);
});

test('a read and a write of one path are different routes', () => {
  expect(routeKey('GET', '/orders')).not.toBe(routeKey('POST', '/orders'));
});

test('calls that differ only in their ids share a route', () => {
  const id = fc.oneof(fc.nat().map(String), fc.uuid());
  fc.assert(
    fc.property(id, id, (a, b) => routeKey('GET', `/v1/users/${a}/orders/${b}`) === 'GET /v1/users/*/orders/*'),
    { seed: 1 },
  );
});

test.each(['a', '/', '/1', '/v1'])('a megabyte of %j makes a short key', (piece) => {
  expect(routeKey('GET', `/${piece.repeat(2 ** 20)}`).length).toBeLessThanOrEqual(204);
});
