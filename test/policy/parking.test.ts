import fc from 'fast-check';
import { Parking } from '../../src/policy/parking.js';
import { VirtualClock } from '../support/virtual-clock.js';

/** A route that has just given `faults` faults. Every draw is 0.5, so a probe comes after three quarters of its gap. */
function route(faults = 5) {
  const clock = new VirtualClock();
  clock.random = () => 0.5;
  const parking = new Parking(clock);
  for (let count = 0; count < faults; count++) parking.fault(0);
  const departures: any[] = [];
  const park = (name, expiresAtMs, attempts = 1) => {
    const call = { expiresAtMs, attempts, leave: (how) => departures.push([name, how, clock.now()]) };
    parking.park(call);
    return call;
  };
  return { clock, parking, park, departures };
}

describe('a route', () => {
  test.each([
    ['is up after four faults', [0, 1, 2, 3], false, 0],
    ['is down after five', [0, 1, 2, 3, 400], true, 400],
    ['starts counting again after a good reply', [0, 1, 2, 3, 'good', 5, 6, 7, 8], false, 0],
    ['is up again at one good reply', [0, 1, 2, 3, 4, 'good'], false, 0],
    ['does not join faults 30 s apart into one outage', [0, 1, 2, 3, 30_003], false, 0],
    ['joins faults that are a little closer', [0, 1, 2, 3, 30_002], true, 30_002],
  ])('%s', (_behaviour, replies, down, downForMs) => {
    const { clock, parking } = route(0);
    for (const reply of replies) {
      if (typeof reply === 'string') parking.good(clock.now(), 1);
      else {
        clock.advance(reply - clock.now());
        parking.fault(reply);
      }
    }
    expect([parking.down, parking.downForMs(clock.now())]).toEqual([down, downForMs]);
  });

  test('that has been silent for 30 s is no longer counted as down for any time', () => {
    const { parking } = route();
    parking.fault(1000);
    expect([parking.downForMs(30_999), parking.downForMs(31_000)]).toEqual([1000, 0]);
  });

  test('is idle only with no fault, parked call or probe to remember', () => {
    const { clock, parking, park } = route();
    expect(parking.idle).toBe(false);
    park('a', 5000);
    parking.good(0, 0);
    expect(parking.idle).toBe(false);
    clock.advance(300);
    expect(parking.idle).toBe(false);
    parking.probeEnded();
    expect(parking.idle).toBe(true);
  });
});

describe('probes', () => {
  test('of 30 parked calls only one goes out, and the rest expire behind it', () => {
    const { clock, park, departures } = route();
    for (let index = 0; index < 30; index++) park(index, 5000);
    clock.advance();
    expect(departures.map(([, how, atMs]) => `${how} ${atMs}`)).toEqual([
      'probe 300',
      ...Array(29).fill('expired 5000'),
    ]);
  });

  test('come further apart as they fail, up to 4 s', () => {
    const { clock, parking } = route();
    const timesMs: number[] = [];
    const leave = () => {
      timesMs.push(clock.now());
      parking.sent(clock.now());
      clock.after(0, () => {
        parking.fault(clock.now());
        parking.probeEnded();
      });
    };
    for (let index = 0; index < 7; index++) parking.park({ expiresAtMs: 60_000, attempts: 1, leave });
    clock.advance();
    expect(timesMs.map((atMs, index) => atMs - (timesMs[index - 1] ?? 0))).toEqual([
      300, 300, 600, 1200, 2400, 3000, 3000,
    ]);
  });

  test('are not needed while other attempts test the route', () => {
    const { clock, parking, park, departures } = route();
    park('a', 5000);
    for (let atMs = 0; atMs < 5000; atMs += 200) clock.at(atMs, () => parking.sent(atMs));
    clock.advance();
    expect(departures).toEqual([['a', 'expired', 5000]]);
  });

  test('give a call a last chance before it expires', () => {
    const { clock, parking, park, departures } = route();
    for (let count = 0; count < 6; count++) parking.sent(0);
    park('a', 2000);
    clock.advance();
    expect(departures).toEqual([['a', 'probe', 1500]]);
  });

  test.each([
    ['fall to the call with the most time', [1, 1, 1], 2],
    ['fall to a call with more attempts left', [2, 1, 3], 1],
  ])('%s', (_behaviour, attempts, chosen) => {
    const { clock, park, departures } = route();
    for (const [index, made] of attempts.entries()) park(index, 5000 + index, made);
    clock.advance(300);
    expect(departures).toEqual([[chosen, 'probe', 300]]);
  });
});

describe('good replies', () => {
  test('release only as many calls as they pay for, the most urgent first', () => {
    const { clock, parking, park, departures } = route();
    for (const name of [3, 1, 2]) park(name, 5000 + name);
    parking.good(0, 2);
    clock.advance(200);
    expect(departures.map(([name, how]) => `${name} ${how}`)).toEqual(['1 released', '2 released']);
  });

  test.each([
    ['replay calls at twice the speed at which they came', 40, [0, 20, 40]],
    ['leave at most 50 ms between releases', 1000, [0, 50, 100]],
  ])('%s', (_behaviour, apartMs, expected) => {
    const { clock, parking, park, departures } = route();
    for (const index of [0, 1, 2]) park(index, 5000 + index * apartMs);
    parking.good(0, 10);
    clock.advance();
    expect(departures.map(([, , atMs]) => atMs)).toEqual(expected);
  });

  test('save up nothing for calls that park later', () => {
    const { clock, parking, park, departures } = route();
    park('a', 5000);
    parking.good(0, 10);
    parking.good(0, 10);
    park('b', 5000);
    clock.advance(200);
    expect(departures).toEqual([['a', 'released', 0]]);
  });

  test('stop paying once the route is down again', () => {
    const { clock, parking, park, departures } = route();
    for (const index of [0, 1, 2]) park(index, 5000 + index * 100);
    parking.good(0, 10);
    for (let count = 0; count < 5; count++) parking.fault(0);
    clock.advance(200);
    expect(departures).toEqual([[0, 'released', 0]]);
  });
});

test('a cancelled call never leaves, and takes the timer with it', () => {
  const { clock, parking, park, departures } = route();
  parking.cancel(park('a', 5000));
  expect(clock.pending).toBe(0);
  clock.advance();
  expect(departures).toEqual([]);
});

test('whatever happens, each call leaves once and in time, behind one probe, and releases are paid for', () => {
  const action = fc.constantFrom('park', 'park', 'park', 'cancel', 'fault', 'sent', 'good', 'probeEnded', 'advance');
  const steps = fc.array(fc.tuple(action, fc.nat(5000)), { maxLength: 150, size: 'max' });
  const seen = new Set();
  const property = fc.property(fc.nat(), steps, (seed, actions) => {
    const clock = new VirtualClock(seed);
    const parking = new Parking(clock);
    const waiting = new Set<any>();
    let [probing, credits, inPark] = [false, 0, false];
    function leave(this: any, how) {
      seen.add(how);
      expect([waiting.delete(this), inPark]).toEqual([true, false]);
      if (how === 'expired') expect(clock.now()).toBe(this.expiresAtMs);
      else expect(clock.now()).toBeLessThan(this.expiresAtMs);
      if (how === 'released') expect(--credits).toBeGreaterThanOrEqual(0);
      if (how === 'probe') expect(probing).toBe(false);
      probing ||= how === 'probe';
    }
    const act = {
      park(number) {
        const call = { expiresAtMs: clock.now() + number, attempts: number % 4, leave };
        waiting.add(call);
        inPark = true;
        parking.park(call);
        inPark = false;
      },
      cancel(number) {
        const call = [...waiting][number % waiting.size];
        if (waiting.delete(call)) parking.cancel(call);
      },
      fault: () => parking.fault(clock.now()),
      sent: () => parking.sent(clock.now()),
      good(number) {
        credits += number % 3;
        parking.good(clock.now(), number % 3);
      },
      probeEnded() {
        if (!probing) return;
        probing = false;
        parking.probeEnded();
      },
      advance: (number) => clock.advance(number / 4),
    };
    for (const [name, number] of actions) act[name](number);
    clock.advance(5000);
    expect([waiting.size, clock.pending]).toEqual([0, 0]);
  });
  fc.assert(property, { seed: 1 });
  expect(seen).toEqual(new Set(['probe', 'released', 'expired']));
});
