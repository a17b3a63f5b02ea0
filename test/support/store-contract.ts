// What every store must do. test/stores runs it on memory, and test/stack on each client and kind of server.
import { randomUUID } from 'node:crypto';
import { drainRate } from '../../src/stores/drain-rate.js';
import { until } from './server.js';

const HOUR_MS = 3_600_000;
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** `replicas()` gives two stores with the same state, as two processes would have. */
export function storeContract(replicas: () => any[]) {
  describe.each(['token-bucket', 'sliding-window', 'fixed-window', 'concurrency'])('%s', (algorithm) => {
    function limiters(windowMs = HOUR_MS) {
      const quota = { id: randomUUID(), algorithm, windowMs: algorithm === 'concurrency' ? 0 : windowMs };
      return replicas().map((store) => store.limiter(quota));
    }

    test('replicas together admit exactly the limit, for each key', async () => {
      const both = limiters();
      const decisions = await times(600, (index) => both[index % 2].take(`key-${index % 3}`, 1, 50));
      const admitted = decisions.filter(({ allowed }) => allowed);
      expect(admitted).toHaveLength(150);
      expect(new Set(admitted.map(({ remaining }) => remaining)).size).toBe(50);
      expect(decisions.filter(({ allowed, remaining }) => !allowed && remaining !== 0)).toEqual([]);
    });

    test('a refusal costs nothing, and what is given back can be taken again', async () => {
      const [one] = limiters();
      const { ticket } = await one.take('a', 3, 5);
      expect(await one.take('a', 3, 5)).toMatchObject({ allowed: false, remaining: 2 });
      one.giveBack('a', 3, ticket);
      expect(await one.take('a', 5, 5)).toMatchObject({ allowed: true, remaining: 0 });
    });

    test('a lowered limit leaves nothing, and never less', async () => {
      const [one] = limiters();
      await one.take('a', 8, 10);
      expect(await one.take('a', 1, 3)).toMatchObject({ allowed: false, remaining: 0 });
    });

    test('policies with different ids count apart', async () => {
      for (const [one] of [limiters(), limiters()]) expect((await one.take('a', 1, 1)).allowed).toBe(true);
    });

    if (algorithm === 'concurrency') return;

    test('a 40-day window holds', async () => {
      const [one, other] = limiters(960 * HOUR_MS);
      await one.take('a', 1, 1);
      const { allowed, resetMs } = await other.take('a', 1, 1);
      expect([allowed, Math.round(resetMs / HOUR_MS)]).toEqual([false, 960]);
    });

    test('the quota comes back', async () => {
      const [one] = limiters(30);
      await one.take('a', 1, 1);
      await until(async () => (await one.take('a', 1, 1)).allowed);
    });
  });

  describe('records', () => {
    function open(rules = {}) {
      const id = randomUUID();
      const both = replicas().map((store) => store.records({ ttlMs: HOUR_MS, leaseMs: HOUR_MS, ...rules }));
      const bid = (fingerprint = 'same') => ({ id, fingerprint, token: randomUUID() });
      const look = async () => (await both[1].claim(bid())).kind;
      return { one: both[0], other: both[1], both, bid, look };
    }

    test('one of many claims wins', async () => {
      const { both, bid } = open();
      const kinds = (await times(40, (index) => both[index % 2].claim(bid()))).map(({ kind }) => kind);
      expect(kinds.toSorted()).toEqual(['claimed', ...Array(39).fill('running')]);
    });

    test.each(['{"é":"a b"}', undefined])('keeps the answer %s, for the same request only', async (answer) => {
      const { one, other, bid } = open();
      const claim = bid();
      await one.claim(claim);
      expect(await other.claim(bid('different'))).toEqual({ kind: 'mismatch' });
      expect(await one.finish(claim, 201, answer)).toBe('stored');
      one.renew(claim);
      one.release(claim);
      expect(await one.claim(bid())).toEqual({ kind: 'done', status: 201, answer });
      expect(await other.claim(bid('different'))).toEqual({ kind: 'mismatch' });
    });

    test('only its holder can release a key', async () => {
      const { one, bid } = open();
      const claim = bid();
      await one.claim(claim);
      one.release(bid());
      expect((await one.claim(bid())).kind).toBe('running');
      one.release(claim);
      expect((await one.claim(bid('different'))).kind).toBe('claimed');
    });

    test('a lapsed run is not run again, and its late answer still counts', async () => {
      const { one, bid, look } = open({ leaseMs: 20 });
      const claim = bid();
      await one.claim(claim);
      await until(async () => (await look()) === 'lapsed');
      await one.finish(claim, 200, 'late');
      expect(await look()).toBe('done');
    });

    test('a run that was taken over can change nothing', async () => {
      const { one, other, bid } = open({ leaseMs: 20, takeOver: true });
      const [first, second] = [bid(), bid()];
      await one.claim(first);
      await until(async () => (await other.claim(second)).kind === 'taken-over');
      one.renew(first);
      one.release(first);
      expect(await one.finish(first, 200, 'early')).toBe('superseded');
      expect(await other.finish(second, 201, 'second')).toBe('stored');
      expect(await one.finish(first, 200, 'late')).toBe('superseded');
      expect(await one.claim(bid())).toEqual({ kind: 'done', status: 201, answer: 'second' });
    });

    test('an expired key is new, and the holder of the old record cannot overwrite it', async () => {
      const { one, bid } = open({ ttlMs: 20, leaseMs: 20 });
      const [first, second] = [bid(), bid('different')];
      await one.claim(first);
      const lasting = open().other;
      await until(async () => (await lasting.claim(second)).kind === 'claimed');
      expect(await one.finish(first, 200, 'stale')).toBe('superseded');
      expect((await lasting.claim(bid())).kind).toBe('mismatch');
    });
  });

  describe('budget', () => {
    const rules = { initial: 10, cap: 50, perSuccess: 1 };
    const now = () => performance.now();
    const members = (name = randomUUID()) => replicas().map((store) => store.budget(name, rules));
    /** Asking whether it can lend is what makes a member look again. */
    function left(budget) {
      budget.canLend(now(), 0);
      return Math.floor(budget.remaining(now()));
    }

    test("one member's loans, failures and successes are the other's too", async () => {
      const [one, other] = members();
      for (let count = 0; count < 6; count++) one.lend();
      await until(() => left(other) === 4);
      for (let count = 0; count < 6; count++) one.settle(count < 4, now());
      await until(() => left(other) === 6);
      for (let count = 0; count < 99; count++) one.earn();
      await until(() => left(other) === 50);
    });

    test('a member is given a probe when it has asked', async () => {
      const [one] = members();
      expect(one.mayProbe(now())).toBe(false);
      await until(() => one.mayProbe(now()));
    });
  });

  test('replicas drain one rate', async () => {
    const [key, both] = [randomUUID(), replicas().map((store) => drainRate(store, HOUR_MS))];
    const decisions = await times(20, (index) => both[index % 2].take(key, 1, 7));
    expect(decisions.filter(({ allowed }) => allowed)).toHaveLength(7);
  });
}
