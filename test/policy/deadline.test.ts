import fc from 'fast-check';
import { Deadline } from '../../src/policy/deadline.js';
import { milliseconds } from '../support/arbitraries.js';

const START_MS = 1000;
const serving = (leftMs) => ({ deadlineAtMs: START_MS + leftMs, servingRetry: false, answered: false });

/** Each moment as a time since the call began. */
const moments = (deadline) => ({
  read: deadline.cutAtMs(false) - START_MS,
  write: deadline.cutAtMs(true) - START_MS,
  lastSend: deadline.lastSendAtMs - START_MS,
});

test.each([
  ['a call on its own has its whole time', 30_000, undefined, [30_000, 30_000, 29_950], false],
  ['so has one whose caller named no deadline', 30_000, serving(Infinity), [30_000, 30_000, 29_950], false],
  ['a short call needs a tenth of its time for an attempt', 200, undefined, [200, 200, 180], false],
  ['and never less than 1 ms', 5, undefined, [5, 5, 4], false],
  ['an inherited deadline keeps a tenth back, and cuts no write', 30_000, serving(1000), [900, 30_000, 850], true],
  ['it keeps back at most 500 ms', 30_000, serving(20_000), [19_500, 30_000, 19_450], true],
  ['it never lengthens a call', 2000, serving(60_000), [2000, 2000, 1950], false],
  ['one that has passed leaves no time', 2000, serving(-100), [-90, 2000, -91], true],
])('%s', (_behaviour, ownMs, parent, [read, write, lastSend], inherited) => {
  const deadline = new Deadline(START_MS, ownMs, parent);
  expect(moments(deadline)).toEqual({ read, write, lastSend });
  expect(deadline.inherited).toBe(inherited);
});

test('work that outlives the response is held to its own deadline alone', () => {
  const parent = serving(1000);
  const deadline = new Deadline(START_MS, 30_000, parent);
  parent.answered = true;
  expect(moments(deadline)).toEqual({ read: 30_000, write: 30_000, lastSend: 29_950 });
});

test("time given back moves the call's own deadline, but not its caller's", () => {
  const deadline = new Deadline(START_MS, 500, serving(1000));
  deadline.extend(300);
  expect(moments(deadline)).toMatchObject({ read: 800, write: 800 });
  deadline.extend(300);
  expect(moments(deadline)).toMatchObject({ read: 900, write: 1100 });
});

test('down a chain of any length, each hop gives up before its caller does', () => {
  const property = fc.property(fc.array(milliseconds(1), { minLength: 2, maxLength: 8 }), (ownTimesMs) => {
    let callerLeftMs = Infinity;
    for (const ownMs of ownTimesMs) {
      const { read, lastSend } = moments(new Deadline(START_MS, ownMs, serving(callerLeftMs)));
      expect(read).toBeLessThan(callerLeftMs);
      expect(read).toBeLessThanOrEqual(ownMs);
      expect(lastSend).toBeLessThan(read);
      callerLeftMs = read;
    }
  });
  fc.assert(property, { seed: 1 });
});
