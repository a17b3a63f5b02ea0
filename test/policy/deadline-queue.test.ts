import fc from 'fast-check';
import { DeadlineQueue } from '../../src/policy/deadline-queue.js';

const contents = (queue) => Array.from({ length: queue.size }, (_, index) => queue.at(index));

test.each([
  ['puts the soonest first', [30, 10, 20], [], [1, 2, 0]],
  ['keeps equal times in their order of arrival', [10, 10, 5, 10], [], [2, 0, 1, 3]],
  ['puts a waiter with no deadline last', [Infinity, 10], [], [1, 0]],
  ['removes the very waiter among equals', [10, 10, 10], [1], [0, 2]],
  ['ignores a second removal', [10, 20, 30], [0, 0, 2, 2], [1]],
])('%s', (_behaviour, times, removed, expected) => {
  const queue = new DeadlineQueue();
  const waiters = times.map((expiresAtMs, id) => ({ expiresAtMs, id }));
  for (const waiter of waiters) queue.add(waiter);
  for (const id of removed) queue.delete(waiters[id]);
  expect(contents(queue).map(({ id }) => id)).toEqual(expected);
});

test('agrees with a stably sorted list, from both ends', () => {
  const steps = fc.array(fc.tuple(fc.constantFrom('add', 'add', 'delete'), fc.nat(20)), { maxLength: 80, size: 'max' });
  const property = fc.property(steps, (actions) => {
    const queue = new DeadlineQueue();
    const made: any[] = [];
    const present = new Set<any>();
    for (const [action, number] of actions) {
      if (action === 'add') made.push({ expiresAtMs: number, id: made.length });
      const waiter = made.at(action === 'add' ? -1 : number);
      if (!waiter) continue;
      queue[action](waiter);
      present[action](waiter);
    }
    const sorted = [...present].sort((a, b) => a.expiresAtMs - b.expiresAtMs);
    expect(contents(queue)).toEqual(sorted);
    expect(queue.at(-1)).toBe(sorted.at(-1));
  });
  fc.assert(property, { seed: 1 });
});
