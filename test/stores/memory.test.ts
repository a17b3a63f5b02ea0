import { memoryStore } from '../../src/stores/memory.js';

const quota = { name: 'default', algorithm: 'token-bucket' as const, limit: 1, windowMs: 3_600_000 };
const allowed = (limiter, keys) => keys.map((key) => limiter.take(key, 1).allowed);

test('forgets the key seen least recently once it is full', () => {
  const limiter = memoryStore({ maxKeys: 2 }).limiter(quota);
  expect(allowed(limiter, ['a', 'b', 'a', 'c', 'a', 'b'])).toEqual([true, true, false, true, false, true]);
});

test('tells long keys apart', () => {
  const long = 'k'.repeat(10_000);
  expect(allowed(memoryStore().limiter(quota), [`${long}1`, `${long}2`, `${long}1`])).toEqual([true, true, false]);
});

test('keeps two limiters apart', () => {
  const store = memoryStore();
  expect([store.limiter(quota), store.limiter(quota)].flatMap((limiter) => allowed(limiter, ['a']))).toEqual([
    true,
    true,
  ]);
});
