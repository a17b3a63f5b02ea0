// How the store copes with its client, on a virtual clock. test/stack runs the scripts on a real server.
import { jest } from '@jest/globals';
import { redisStore } from 'stormbrake/redis';
import { drainRate } from '../../src/stores/drain-rate.js';
import { useWarnings } from '../support/express.js';
import { useTelemetry } from '../support/telemetry.js';

const warnings = useWarnings();
const QUOTA = { id: 'a', algorithm: 'token-bucket', windowMs: 1000 } as const;
const pass = (ms) => jest.advanceTimersByTimeAsync(ms);

beforeEach(() => void jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] }));
afterEach(() => void jest.useRealTimers());

/** A client whose calls are answered by the test. `take` gives an object whose `state` follows the decision. */
function open() {
  const calls: any[] = [];
  const call =
    (name) =>
    (_script, count, ...rest) =>
      new Promise((resolve, reject) => {
        const keys = rest.slice(0, count);
        const answer = () => resolve(keys.map(() => [1, 0, 1, 0]));
        calls.push({ name, keys, args: rest.slice(count), answer, fail: (message) => reject(new Error(message)) });
      });
  const store = redisStore({ evalsha: call('evalsha'), eval: call('eval') });
  const limiter = store.limiter(QUOTA);
  function take(key = 'a') {
    const taking = { state: 'waiting' };
    const become = (state) => () => Object.assign(taking, { state });
    Promise.resolve(limiter.take(key, 1, 1)).then(become('answered'), become('failed'));
    return taking;
  }
  return { store, calls, take };
}

test('the decisions of one turn share a call, up to 256', async () => {
  const { calls, take } = open();
  for (let count = 0; count < 300; count++) take(`key-${count}`);
  await pass(0);
  expect(calls.map(({ keys }) => keys.length)).toEqual([256, 44]);
});

test('sends the source to a server that lacks the script, and splits a batch by key for a cluster', async () => {
  const { calls, take } = open();
  const taken = ['a', 'b', 'a'].map(take);
  for (const message of ['NOSCRIPT No matching script.', "CROSSSLOT Keys don't hash to the same slot"]) {
    await pass(0);
    calls.at(-1).fail(message);
  }
  await pass(0);
  for (const call of calls) call.answer();
  await pass(0);
  expect(calls.map(({ name, keys }) => `${name} ${keys.length}`)).toEqual([
    'evalsha 3',
    'eval 3',
    'evalsha 2',
    'evalsha 1',
  ]);
  expect(taken.map(({ state }) => state)).toEqual(Array(3).fill('answered'));
  expect(warnings).toEqual([]);
});

test('gives up within 500 ms, then fails at once for 500 ms, then lets one turn try', async () => {
  const { calls, take } = open();
  const first = take();
  await pass(399);
  expect(first.state).toBe('waiting');
  await pass(101);
  const paused = take();
  await pass(0);
  expect([first.state, paused.state, calls.length]).toEqual(['failed', 'failed', 1]);

  await pass(500);
  const trial = take();
  await pass(1);
  const beside = take();
  calls[1].answer();
  await pass(0);
  take();
  await pass(0);
  expect([trial.state, beside.state, calls.length]).toEqual(['answered', 'failed', 3]);
  expect(warnings).toEqual(['STORMBRAKE_STORE: redisStore(): the store failed: no answer in 500 ms']);
});

test('a failure while others are answered pauses nothing', async () => {
  const { calls, take } = open();
  for (const key of ['dead shard', 'live shard']) {
    take(key);
    await pass(1);
  }
  calls[1].answer();
  await pass(500);
  take();
  await pass(0);
  expect(calls).toHaveLength(3);
});

describe('on a cluster', () => {
  /** `asks` says whether an operation on a shard that answers is sent and answered. */
  async function openCluster() {
    const { calls, take } = open();
    for (const key of ['a', 'b']) take(key);
    await pass(0);
    calls[0].fail("CROSSSLOT Keys don't hash to the same slot");
    await pass(0);
    for (const call of calls) call.answer();
    await pass(0);
    async function asks() {
      const taking = take('live');
      await pass(0);
      calls.at(-1).answer();
      await pass(0);
      return taking.state === 'answered';
    }
    async function timeOut(count) {
      const taken = Array.from({ length: count }, (_, index) => take(`frozen-${index}`));
      await pass(501);
      expect(taken.map(({ state }) => state)).toEqual(Array(count).fill('failed'));
    }
    return { asks, timeOut };
  }

  test.each([
    ['every caller was waiting for it', 0, [30]],
    ['nothing was asked for a while before', 60_000, [30]],
    ['one caller draws it three times running', 0, [1, 1, 1]],
  ])('a frozen shard pauses no other, though %s', async (_name, quietMs, rounds) => {
    const { asks, timeOut } = await openCluster();
    await pass(quietMs);
    for (const count of rounds) await timeOut(count);
    expect(await asks()).toBe(true);
  });

  test('all shards are left alone once many more keys have failed, until one answers', async () => {
    const { asks, timeOut } = await openCluster();
    await timeOut(30);
    await timeOut(30);
    expect(await asks()).toBe(false);
    await pass(500);
    await timeOut(1);
    expect(await asks()).toBe(false);
    await pass(500);
    expect(await asks()).toBe(true);
    await timeOut(30);
    expect(await asks()).toBe(true);
  });
});

test('stops adding to the queue of a client that answers nothing', async () => {
  const { calls, take } = open();
  for (let round = 0; round < 5; round++) {
    for (let count = 0; count < 5000; count++) take();
    await pass(2000);
  }
  expect(calls.flatMap(({ keys }) => keys)).toHaveLength(10_000);
  expect(jest.getTimerCount()).toBe(0);
});

test('a claim that was given up on is released once its fate is known', async () => {
  const { store, calls } = open();
  const records = store.records({ ttlMs: 1000, leaseMs: 1000, takeOver: false });
  const failed = expect(records.claim({ id: 'a', fingerprint: 'f', token: 't' })).rejects.toThrow('no answer');
  await pass(5000);
  await failed;
  calls[0].answer();
  await pass(1);
  expect(calls.map(({ args }) => args[0].split(' ')[0])).toEqual(['claim', 'release']);
});

test('an answer is handed to the client at once, ahead of a shutdown in the same turn', () => {
  const { store, calls } = open();
  store
    .records({ ttlMs: 1000, leaseMs: 1000, takeOver: false })
    .finish({ id: 'a', fingerprint: 'f', token: 't' }, 200, 'x');
  expect(calls).toHaveLength(1);
});

describe('without the store', () => {
  const telemetry = useTelemetry();

  test('a rate and a budget are held locally, and a metric says so', async () => {
    const down = () => Promise.reject(new Error('READONLY'));
    const store = redisStore({ evalsha: down, eval: down });
    const rate = drainRate(store, 60_000);
    const budget = store.budget('a', { initial: 4, cap: 9, perSuccess: 1 });
    const decisions = Promise.all([1, 2].map(() => rate.take('a', 1, 1)));
    await pass(10);
    expect((await decisions).map(({ allowed }) => allowed)).toEqual([true, false]);
    expect(budget.remaining(performance.now())).toBe(4);
    jest.useRealTimers();
    const sums = ['rate', 'budget'].map((use) => telemetry.sum('stormbrake.store.fallbacks', { use }));
    expect(await Promise.all(sums)).toEqual([2, 1]);
  });
});

test.each<any>([
  ['redis://user:hunter2@host', {}, /is a value of type string, but it must be an ioredis or node-redis client\.$/],
  [Promise.resolve(), {}, /is a promise/],
  [{ evalSha() {} }, { timeoutMs: 0 }, /option "timeoutMs" is 0/],
])('refuses the arguments %j and %j', (client, options, message) => {
  expect(() => redisStore(client, options)).toThrow(message);
});
