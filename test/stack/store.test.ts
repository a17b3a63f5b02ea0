import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { redisStore } from 'stormbrake/redis';
import { FleetLedger } from '../../src/policy/fleet-ledger.js';
import { syncLedger } from '../../src/redis/ledger.js';
import { Link } from '../../src/redis/link.js';
import { memoryLimiter } from '../../src/stores/memory-limiter.js';
import { RecordTable } from '../../src/stores/memory-records.js';
import { until } from '../support/server.js';
import { storeContract } from '../support/store-contract.js';
import { CONNECT, startCluster, startRedis, startValkey } from './valkey.js';

const PATIENT = { timeoutMs: 10_000 };
const HOUR = { id: 'hour', algorithm: 'token-bucket', windowMs: 3_600_000 } as const;
const RECORDS = { ttlMs: 3_600_000, leaseMs: 10_000, takeOver: false };
let single;
let cluster;
let redis;

beforeAll(async () => {
  [single, cluster] = await Promise.all([startValkey(), startCluster()]);
  redis = await CONNECT.ioredis(single.port);
}, 120_000);

describe.each(Object.keys(CONNECT))('%s', (kind) => {
  let stores;
  beforeAll(async () => {
    const { port } = kind.includes('cluster') ? cluster[0] : single;
    stores = [redisStore(await CONNECT[kind](port), PATIENT), redisStore(await CONNECT[kind](port), PATIENT)];
  });
  storeContract(() => stores);
});

describe('on Redis itself', () => {
  let stores;
  beforeAll(async () => {
    const { port } = await startRedis();
    const clients = [await CONNECT.ioredis(port), await CONNECT['node-redis'](port)];
    expect(await clients[0].info('server')).not.toMatch(/valkey/i);
    stores = clients.map((client) => redisStore(client, PATIENT));
  }, 120_000);
  storeContract(() => stores);
});

describe('both stores decide alike', () => {
  // The real scripts on the real server, with TIME answered by the test and no key expiring by the server's own clock.
  let nowMs;
  const shim = `local real = redis
    local redis = {call = function(name, ...)
      local args, ms = {...}, tonumber(ARGV[#ARGV])
      if name == 'TIME' then return {math.floor(ms / 1000), ms % 1000 * 1000} end
      if name == 'SET' or name == 'PEXPIRE' then args[#args] = '3600000' end
      return real.call(name, unpack(args))
    end}`;
  const timed = {
    evalsha: () => Promise.reject(new Error('NOSCRIPT')),
    eval: (source, ...rest) => redis.eval(shim + source, ...rest, nowMs),
  };
  const now = () => nowMs;
  const open = () => redisStore(timed, { ...PATIENT, prefix: `${randomUUID()}:`, slotLeaseMs: 3_600_000 });
  const plan = (step) => fc.array(fc.record(step), { maxLength: 80, size: 'max' });
  const check = (property) =>
    fc.assert(
      property.beforeEach(() => {
        nowMs = 1_800_000_000_000;
      }),
      { seed: 1, numRuns: 100 },
    );

  test.each(['token-bucket', 'sliding-window', 'fixed-window', 'concurrency'] as const)(
    'on %s',
    async (algorithm) => {
      const windows = fc.oneof(fc.integer({ min: 1, max: 5000 }), fc.constantFrom(2.5, 333.3, 31_622_400_000));
      const steps = plan({
        gap: fc.oneof(fc.constant(0), fc.integer({ min: -5, max: 60 }), fc.nat(400)),
        key: fc.constantFrom('a', 'b'),
        cost: fc.nat(4),
        limit: fc.constantFrom(1, 6, 6, 6, 20, 20),
        gives: fc.option(fc.nat(), { freq: 2 }),
      });
      const property = fc.asyncProperty(windows, fc.constantFrom(1, 1, 5e10), steps, async (length, scale, moves) => {
        const quota = { id: 'alike', algorithm, windowMs: algorithm === 'concurrency' ? 0 : length };
        const both = [memoryLimiter(quota, 100, now), open().limiter(quota)];
        const taken: any[] = [];
        for (const { gap, key, gives, ...step } of moves) {
          nowMs += Math.round((gap * quota.windowMs) / 1000);
          const [cost, limit] = [(1 + (step.cost % step.limit)) * scale, step.limit * scale];
          // Given back in the same batch as the next decision.
          const [back] = gives !== null && gives % 2 ? taken.splice(gives % (taken.length || 1), 1) : [];
          for (const side of back ? [0, 1] : []) both[side].giveBack(back.key, back.cost, back.tickets[side]);
          const [expected, actual] = await Promise.all(both.map((limiter) => limiter.take(key, cost, limit)));
          expect({ ...actual, ticket: 0 }).toEqual({ ...expected, ticket: 0 });
          if (actual.allowed) taken.push({ key, cost, tickets: [expected.ticket, actual.ticket] });
        }
      });
      await check(property);
    },
    120_000,
  );

  test('on records', async () => {
    const steps = plan({
      gap: fc.nat(60),
      verb: fc.constantFrom('claim', 'claim', 'claim', 'renew', 'renew', 'release', 'release', 'finish'),
      pick: fc.nat(),
      takeOver: fc.boolean(),
    });
    const property = fc.asyncProperty(steps, async (moves) => {
      const [table, store] = [new RecordTable(100, 1e6, now), open()];
      const bids: any[] = [];
      for (const [index, { gap, verb, pick, takeOver }] of moves.entries()) {
        nowMs += gap;
        const fresh = { id: `id-${pick % 3}`, fingerprint: pick % 7 ? 'same' : 'other', token: `token-${index}` };
        const bid = verb === 'claim' ? fresh : bids[pick % bids.length];
        if (!bid) continue;
        const rules = { ...RECORDS, leaseMs: 100, takeOver };
        const answer = pick % 2 ? `answer-${index}` : undefined;
        const both: any[] = [table.under(rules), store.records(rules)];
        const [expected, actual] = await Promise.all(both.map((records) => records[verb](bid, 200 + index, answer)));
        expect(actual).toEqual(expected);
        if (['claimed', 'taken-over'].includes(actual?.kind)) bids.push(bid);
        // Lets an operation that is not awaited leave under this step's time.
        await new Promise(setImmediate);
      }
    });
    await check(property);
  }, 120_000);

  test('on a budget', async () => {
    const rules = fc.record({ initial: fc.nat(2), cap: fc.constantFrom(2, 50), perSuccess: fc.constantFrom(0.1, 1) });
    const steps = plan({
      gap: fc.nat(900),
      member: fc.constantFrom('a', 'b', 'c', 'd', 'e'),
      successes: fc.oneof(fc.constant(0), fc.nat(30)),
      failedRetries: fc.nat(2),
      lent: fc.nat(2),
      inFlight: fc.nat(2),
      wantsProbe: fc.boolean(),
    });
    const property = fc.asyncProperty(rules, steps, async (terms, moves) => {
      const [ledger, link, key] = [new FleetLedger(), new Link(timed, 10_000), randomUUID()];
      for (const { gap, ...report } of moves) {
        nowMs += gap;
        expect(await syncLedger(link, key, terms, report)).toEqual(ledger.sync(report, terms, nowMs));
      }
    });
    await check(property);
  }, 120_000);
});

test("every key has the prefix and an expiry, and none has a caller's text", async () => {
  const own = await CONNECT.ioredis((await startValkey()).port);
  const store = redisStore(own, { ...PATIENT, prefix: 'shop:' });
  await store.limiter({ id: 'slots', algorithm: 'concurrency', windowMs: 0 }).take('SECRET', 1, 1);
  for (const algorithm of ['token-bucket', 'sliding-window', 'fixed-window'] as const) {
    await store.limiter({ ...HOUR, algorithm }).take('SECRET', 1, 1);
  }
  await store.records(RECORDS).claim({ id: 'digest', fingerprint: 'f', token: 't' });
  store.budget('SECRET', { initial: 1, cap: 1, perSuccess: 1 });
  await until(async () => (await own.dbsize()) === 6);

  for (const key of await own.keys('*')) {
    expect(key).toMatch(/^shop:(?!.*SECRET)/);
    expect(await own.pttl(key)).toBeGreaterThan(0);
  }
  expect(await own.hgetall('shop:idempotency:digest')).toEqual({
    format: '1',
    fingerprint: 'f',
    token: 't',
    runs: '1',
    leaseUntil: expect.stringMatching(/^\d{13}$/),
  });
});

test('a record of another format is neither run again nor changed', async () => {
  await redis.hset('stormbrake:idempotency:later', 'format', 2);
  const records = redisStore(redis, PATIENT).records(RECORDS);
  const claim = { id: 'later', fingerprint: 'f', token: 't' };
  await expect(records.claim(claim)).rejects.toThrow('format 2');
  await records.finish(claim, 200, 'answer');
  expect(await redis.hgetall('stormbrake:idempotency:later')).toEqual({ format: '2' });
});

test('a script that the client sends twice claims a key, or takes a slot, once', async () => {
  const twice =
    (name) =>
    async (...args) => {
      await redis[name](...args);
      return redis[name](...args);
    };
  const store = redisStore({ evalsha: twice('evalsha'), eval: twice('eval') }, PATIENT);
  expect(await store.records(RECORDS).claim({ id: 'twice', fingerprint: 'f', token: 't' })).toEqual({
    kind: 'claimed',
  });
  const slots = store.limiter({ id: 'twice', algorithm: 'concurrency', windowMs: 0 });
  expect(await slots.take('a', 1, 2)).toMatchObject({ allowed: true, remaining: 1 });
  expect(await slots.take('a', 1, 2)).toMatchObject({ allowed: true, remaining: 0 });
});
