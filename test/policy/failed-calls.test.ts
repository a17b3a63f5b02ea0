import { FailedCalls } from '../../src/policy/failed-calls.js';

test('a steady trickle of failures is kept for half a minute, and no longer', () => {
  const failed = new FailedCalls();
  const attempt = { number: 1, faulted: true };
  for (let second = 0; second < 100; second++) failed.add(`call ${second}`, attempt, second * 1000);
  expect(failed.size).toBe(30);
  expect(['call 69', 'call 70'].map((identity) => failed.take(identity, 99_000))).toEqual([undefined, attempt]);
});
