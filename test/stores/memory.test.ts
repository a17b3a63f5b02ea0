import { memoryStore } from '../../src/stores/memory.js';
import { useWarnings } from '../support/express.js';
import { until } from '../support/server.js';
import { storeContract } from '../support/store-contract.js';

const warnings = useWarnings();
const shared = memoryStore();
storeContract(() => [shared, shared]);

const quota = { id: 'default', algorithm: 'token-bucket' as const, windowMs: 3_600_000 };
const allowed = (limiter, keys, limit = 1) => keys.map((key) => limiter.take(key, 1, limit).allowed);
const flood = (count) => Array.from({ length: count }, (_, index) => `flood-${index}`);

describe.each(['token-bucket', 'sliding-window', 'fixed-window'] as const)('%s', (algorithm) => {
  const small = () => memoryStore({ maxKeys: 100 }).limiter({ ...quota, algorithm });

  test('remembers no more than maxKeys', () => {
    const limiter = small();
    allowed(limiter, flood(1000));
    expect(allowed(limiter, flood(1000).reverse()).filter((again) => !again)).toHaveLength(100);
  });

  test.each([1, 10])('a flood of new keys does not reset a caller who was refused at a limit of %i', (limit) => {
    const limiter = small();
    allowed(limiter, Array(limit + 1).fill('limited'), limit);
    allowed(limiter, flood(5000), limit);
    expect(allowed(limiter, ['limited'], limit)).toEqual([false]);
  });

  test('a flood does not reset a caller who has used most of its quota', () => {
    const limiter = small();
    allowed(limiter, [...Array(9).fill('heavy'), ...flood(5000)], 10);
    expect(allowed(limiter, ['heavy', 'heavy'], 10)).toEqual([true, false]);
  });

  test('a store full of limited callers still limits newcomers', () => {
    const limiter = small();
    const twice = flood(500).flatMap((key) => [key, key]);
    allowed(limiter, twice);
    expect(allowed(limiter, ['a', 'b', 'c', 'a', 'b', 'c'])).toEqual([true, true, true, false, false, false]);
  });
});

test('tells long keys apart', () => {
  const long = 'k'.repeat(10_000);
  expect(allowed(memoryStore().limiter(quota), [`${long}1`, `${long}2`, `${long}1`])).toEqual([true, true, false]);
});

describe('records', () => {
  const rules = { ttlMs: 3_600_000, leaseMs: 10, takeOver: false };
  const bid = (id) => ({ id, fingerprint: 'same', token: id });

  test('when full refuses new keys, says so once, and drops no live record', () => {
    const records: any = memoryStore({ maxRecords: 2 }).records(rules);
    for (const id of ['a', 'b']) records.finish(bid(id), 200, id);
    expect(['c', 'd', 'a', 'b'].map((id) => records.claim(bid(id)).kind)).toEqual([
      'unavailable',
      'unavailable',
      'done',
      'done',
    ]);
    expect(warnings).toEqual([expect.stringContaining('maxRecords')]);
  });

  test('an expired record makes room, even behind one that lives longer', async () => {
    const store = memoryStore({ maxRecords: 2 });
    const records: any = store.records(rules);
    records.claim(bid('long'));
    store.records({ ...rules, ttlMs: 10 }).claim(bid('short'));
    await until(() => records.claim(bid('new')).kind === 'claimed');
  });

  test('drops the oldest answers for room, and keeps their records', () => {
    const records: any = memoryStore({ maxAnswersBytes: 250 }).records(rules);
    const ids = ['a', 'b', 'c'];
    for (const id of ids) records.finish(bid(id), 201, id.repeat(100));
    expect(ids.map((id) => records.claim(bid(id)))).toEqual(
      [undefined, 'b'.repeat(100), 'c'.repeat(100)].map((answer) => ({ kind: 'done', status: 201, answer })),
    );
  });
});
