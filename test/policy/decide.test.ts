import fc from 'fast-check';
import { JITTERS } from '../../src/policy/backoff.js';
import { decide, isWaitingTurn } from '../../src/policy/decide.js';
import { ATTEMPT_CLASSES } from '../../src/policy/vocabulary.js';
import { draw, milliseconds } from '../support/arbitraries.js';

const backoff = { jitter: 'decorrelated', baseMs: 50, capMs: 20_000 };
const firstFailure = { class: 'transient', attempts: 1, faults: 1, previousBackoffMs: 0, roomMs: 30_000 };

/** The outcome, the progress and the rules share no field name, so one object serves as all three. */
function decision(change, random = 0.5): any {
  const facts = { ...firstFailure, backoff, maxHintMs: Infinity, ...change };
  return decide(facts, facts, facts, () => random);
}

test.each([
  ['backs off after a fault', {}, 100, 'backoff'],
  ['grows the backoff from the last one', { attempts: 2, faults: 2, previousBackoffMs: 150 }, 250, 'backoff'],
  ['waits out a hint, then jitters', { hintMs: 2000 }, 2600, 'server'],
  ['treats a hint of zero as no floor, not as a stop', { hintMs: 0 }, 100, 'backoff'],
  ['starts from 1 s for a quota that names no time', { class: 'throttled' }, 2000, 'backoff'],
  [
    'keeps a slower base for such a quota',
    { class: 'throttled', backoff: { ...backoff, baseMs: 4000 } },
    8000,
    'backoff',
  ],
  ['believes a quota that names a short time', { class: 'throttled', hintMs: 100 }, 225, 'server'],
  ['shrinks the jitter so that a hint still fits', { hintMs: 2000, roomMs: 2100 }, 2050, 'server'],
  ['obeys a hint of exactly the maximum', { hintMs: 2000, maxHintMs: 2000 }, 2600, 'server'],
  ['makes a fourth attempt', { attempts: 3, faults: 3 }, 100, 'backoff'],
  ['makes a tenth while only waiting its turn', { attempts: 9, faults: 0, hintMs: 2000 }, 2600, 'server'],
  ['goes past the defaults when told to', { attempts: 11, faults: 11, maxAttempts: 12 }, 100, 'backoff'],
  ['resends at once when the application asks', { class: 'terminal', resend: true }, 0, 'backoff'],
  ['resends even a success when the application asks', { class: 'success', resend: true }, 0, 'backoff'],
])('%s', (_behaviour, change, delayMs, source) => {
  expect(decision(change)).toMatchObject({ kind: 'retry', delayMs, source });
});

test.each([
  ['an abort outranks everything', { class: 'aborted', vetoed: true, barred: 'unsafe-write' }, 'aborted'],
  ['a terminal answer outranks a veto and a hint', { class: 'terminal', vetoed: true, hintMs: 5 }, 'terminal'],
  ['so does a request barred as terminal', { vetoed: true, barred: 'terminal' }, 'terminal'],
  ['a veto outranks an unsafe write', { vetoed: true, barred: 'unsafe-write' }, 'server-said-no'],
  ['an unsafe write outranks the attempts', { barred: 'unsafe-write', faults: 4 }, 'unsafe-write'],
  ['a spent body is not resent on request', { resend: true, barred: 'body-not-replayable' }, 'body-not-replayable'],
  ['four faults outrank the deadline', { attempts: 4, faults: 4, roomMs: 0 }, 'attempts'],
  ['ten attempts end a wait for a quota', { class: 'throttled', attempts: 10, faults: 0 }, 'attempts'],
  [
    'a stated maximum holds for a quota too',
    { class: 'throttled', attempts: 2, faults: 0, maxAttempts: 2 },
    'attempts',
  ],
  ['a resend cannot lift the maximum', { resend: true, maxAttempts: 1 }, 'attempts'],
  ['a resend needs time left', { resend: true, roomMs: 0 }, 'deadline'],
  ['a wait that ends on the deadline is not begun', { roomMs: 100 }, 'deadline'],
  ['a hint past the deadline is not shortened', { hintMs: 30_000 }, 'deadline'],
  ['a hint past the maximum is not shortened', { hintMs: 2001, maxHintMs: 2000 }, 'deadline'],
])('stops: %s', (_behaviour, change, reason) => {
  expect(decision(change)).toEqual({ kind: 'stop', reason });
});

test('a success is done, whatever else applies', () => {
  expect(decision({ class: 'success', vetoed: true, barred: 'unsafe-write', roomMs: -1 })).toEqual({ kind: 'done' });
});

test('a hint does not inflate the backoff that later waits grow from', () => {
  expect(decision({ hintMs: 10_000 }).backoffMs).toBe(100);
});

test('only a throttle or a write that is still running is waiting its turn', () => {
  expect(ATTEMPT_CLASSES.filter((name) => isWaitingTurn({ class: name }))).toEqual(['throttled']);
  expect(isWaitingTurn({ class: 'transient', stillRunning: true })).toBe(true);
});

test('a retry never breaks a rule', () => {
  const rarely = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 5 }, { arbitrary, weight: 1 });
  const facts = fc.record({
    class: fc.constantFrom(...ATTEMPT_CLASSES),
    hintMs: fc.option(milliseconds(), { nil: undefined, freq: 2 }),
    vetoed: rarely(fc.constant(true)),
    barred: rarely(fc.constantFrom('terminal', 'unsafe-write', 'body-not-replayable', 'attempts')),
    attempts: fc.integer({ min: 1, max: 11 }),
    faults: fc.nat(4),
    previousBackoffMs: milliseconds(),
    roomMs: milliseconds(-100),
    maxAttempts: rarely(fc.integer({ min: 1, max: 12 })),
    backoff: fc.record({ jitter: fc.constantFrom(...JITTERS), baseMs: milliseconds(1), capMs: milliseconds(1) }),
  });
  let retries = 0;
  const property = fc.property(facts, draw, (given: any, random) => {
    const { kind, delayMs } = decision(given, random);
    if (kind !== 'retry') return;
    retries++;
    expect(['success', 'terminal', 'aborted']).not.toContain(given.class);
    expect(given.vetoed ?? given.barred).toBeUndefined();
    expect(given.attempts).toBeLessThan(given.maxAttempts ?? 10);
    expect(delayMs).toBeGreaterThanOrEqual(given.hintMs ?? 0);
    expect(delayMs).toBeLessThan(given.roomMs);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
  expect(retries).toBeGreaterThan(100);
});
