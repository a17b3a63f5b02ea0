import { FleetBudget } from '../../src/policy/fleet-budget.js';
import { FleetLedger } from '../../src/policy/fleet-ledger.js';
import { VirtualClock } from '../support/virtual-clock.js';

const RULES = { initial: 10, cap: 50, perSuccess: 0.1 };

function fleet(size) {
  const clock = new VirtualClock();
  const ledger = new FleetLedger();
  const store = { reports: 0, deaf: new Set<number>() };
  const members = Array.from(
    { length: size },
    (_, index) =>
      new FleetBudget(RULES, clock, (report) => {
        store.reports++;
        if (store.deaf.has(index)) return Promise.reject(new Error('down'));
        return ledger.sync({ ...report, member: String(index) }, RULES, clock.now());
      }),
  );
  clock.advance(1);
  /** As a call does: it asks on failing, backs off, and asks again. */
  function borrows(member, inFlight = 0) {
    if (!member.canLend(clock.now(), inFlight)) return false;
    clock.advance(20);
    if (!member.canLend(clock.now(), inFlight)) return false;
    member.lend();
    return true;
  }
  function failsRetry(member) {
    const sent = borrows(member);
    if (sent) member.settle(true, clock.now());
    return sent;
  }
  /** How many probes the members send in `forMs`, each asking every 100 ms. */
  function probes(forMs, each = () => {}) {
    let sent = 0;
    for (let ms = 0; ms < forMs; ms += 100) {
      each();
      sent += members.filter((member) => member.mayProbe(clock.now())).length;
      clock.advance(100);
    }
    return sent;
  }
  return { clock, store, members, borrows, failsRetry, probes };
}

test('50 clients spend one budget, not 50', () => {
  const { members, failsRetry } = fleet(50);
  expect([...members, ...members].filter(failsRetry)).toHaveLength(10);
});

test('calls that back off together do not all spend the last tokens', () => {
  const { clock, members } = fleet(50);
  const asking = members.filter((member) => member.canLend(clock.now(), 0));
  const sent = asking.filter((member) => {
    clock.advance(4);
    if (!member.canLend(clock.now(), 0)) return false;
    member.lend();
    return true;
  });
  expect(asking).toHaveLength(50);
  expect(sent.length).toBeLessThanOrEqual(15);
});

test("a client that idled through an outage's end goes by the fleet's balance, not by its memory of it", () => {
  const { clock, members, failsRetry } = fleet(2);
  for (let count = 0; count < 10; count++) failsRetry(members[0]);
  expect(failsRetry(members[1])).toBe(false);
  for (let count = 0; count < 500; count++) members[0].earn();
  clock.advance(5000);
  expect(Array(30).fill(members[1]).filter(failsRetry)).toHaveLength(30);
});

test("retries in flight count for as long as their client lives, and a dead client's are forgotten", () => {
  const { clock, store, members, borrows } = fleet(2);
  for (let count = 0; count < 10; count++) borrows(members[0]);
  clock.advance(60_000);
  expect(borrows(members[1])).toBe(false);
  store.deaf.add(0);
  clock.advance(5000);
  expect(borrows(members[1])).toBe(true);
});

test('a busy fleet may have more retries in flight than the cap', () => {
  const { members, borrows } = fleet(60);
  expect(members.filter((member) => borrows(member, 5))).toHaveLength(60);
});

test('while nothing succeeds the fleet sends a probe a second, whatever it earned before', () => {
  const { clock, members, probes } = fleet(50);
  for (const member of members) member.earn();
  clock.advance(300);
  expect(probes(10_000)).toBe(10);
});

test('each success pays for a probe', () => {
  const { members, probes } = fleet(50);
  expect(probes(10_000, () => members[0].earn())).toBeGreaterThanOrEqual(95);
});

test('without the store a client goes by its own books, and returns to the fleet afterwards', async () => {
  const { clock, store, members, failsRetry } = fleet(2);
  for (let count = 0; count < 10; count++) failsRetry(members[0]);
  store.deaf.add(1);
  members[1].earn();
  clock.advance(300);
  await null;
  expect([failsRetry(members[1]), members[1].mayProbe(clock.now())]).toEqual([true, true]);
  store.deaf.clear();
  clock.advance(1000);
  expect(failsRetry(members[1])).toBe(false);
  expect([1, 2].map(() => members[1].mayProbe(clock.now()))).toEqual([true, false]);
});

test('a healthy client reports four times a second, and an idle one has no timer', () => {
  const { clock, store, members } = fleet(1);
  for (let ms = 0; ms < 10_000; ms++) {
    members[0].earn();
    clock.advance(1);
  }
  clock.advance(1000);
  expect([store.reports, clock.pending]).toEqual([42, 0]);
});
