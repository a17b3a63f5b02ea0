import fc from 'fast-check';
import { Budget } from '../../src/policy/budget.js';

const rules = { initial: 10, cap: 50, perSuccess: 0.1 };

/** Plays steps on a budget. A number moves the clock to that time. */
function after(change, steps) {
  const budget = new Budget({ ...rules, ...change }, 0);
  let nowMs = 0;
  for (const step of steps.flat()) {
    if (typeof step === 'number') nowMs = step;
    else if (step === 'success') budget.earn();
    else if (step === 'lend') budget.lend();
    else budget.settle(step === 'keep', nowMs);
  }
  return { budget, nowMs };
}
const times = (count, ...steps) => Array(count).fill(steps).flat();

test.each([
  ['starts with its initial tokens', {}, [], 10],
  ['a retry in flight holds a token', {}, ['lend'], 9],
  ['a failed retry keeps it', {}, ['lend', 'keep'], 9],
  ['a retry that succeeds gives it back', {}, ['lend', 'refund'], 10],
  ['ten successes earn one', {}, times(10, 'success'), 11],
  ['successes save up no more than the cap', {}, times(1000, 'success'), 50],
  ['never runs into debt', {}, [times(15, 'lend'), times(15, 'keep'), times(10, 'success')], 1],
  ['an empty budget gets a token in 10 s', { initial: 0 }, [10_000], 1],
  ['time alone gives three at most', { initial: 0 }, [1e9], 3],
  ['time adds nothing above three', {}, [1e9], 10],
  ['time respects a cap below three', { initial: 0, cap: 1 }, [1e9], 1],
  ['time spent solvent is not credited later', { initial: 3 }, [1e9, times(3, 'lend', 'keep')], 0],
])('%s', (_behaviour, change, steps, expected) => {
  const { budget, nowMs } = after(change, steps);
  expect(budget.remaining(nowMs)).toBeCloseTo(expected, 6);
});

test.each([
  ['lends its last whole token', { initial: 1 }, [], 0, true],
  ['does not lend part of one', { initial: 0.9 }, [], 0, false],
  ['lends one that successes earned', { initial: 0 }, times(11, 'success'), 0, true],
  ['does not lend what is already out', {}, times(10, 'lend'), 10, false],
  ['overdraws for a third of the attempts in flight', {}, times(10, 'lend'), 33, true],
  ['overdraws no further', {}, times(11, 'lend'), 33, false],
  ['does not overdraw on the trickle alone', { initial: 3 }, times(3, 'lend'), 1000, false],
])('%s', (_behaviour, change, steps, inFlight, expected) => {
  const { budget, nowMs } = after(change, steps);
  expect(budget.canLend(nowMs, inFlight)).toBe(expected);
});

test('failed retries never outnumber the initial tokens, the earnings and the trickle', () => {
  const step = fc.oneof(fc.constantFrom('success', 'retry', 'retry', 'keep', 'keep', 'refund'), fc.nat(3000));
  const property = fc.property(fc.array(step, { maxLength: 400, size: 'max' }), (steps) => {
    const budget = new Budget(rules, 0);
    let [nowMs, successes, lent, failed] = [0, 0, 0, 0];
    for (const next of steps) {
      if (typeof next === 'number') nowMs += next;
      else if (next === 'success') {
        budget.earn();
        successes++;
      } else if (next === 'retry') {
        if (!budget.canLend(nowMs, 0)) continue;
        budget.lend();
        lent++;
      } else if (lent > 0) {
        budget.settle(next === 'keep', nowMs);
        lent--;
        if (next === 'keep') failed++;
      }
      const remaining = budget.remaining(nowMs);
      if (!(remaining >= 0 && remaining <= rules.cap)) return false;
      if (failed + lent > rules.initial + successes * rules.perSuccess + nowMs / 10_000 + 1e-9) return false;
    }
    return true;
  });
  fc.assert(property, { seed: 1 });
});
