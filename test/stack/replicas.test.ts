import { until } from '../support/server.js';
import { inLanes, newJournal, startReplica, tally } from './replicas.js';
import { startCluster, startValkey } from './valkey.js';

const TIMEOUT_MS = 180_000;
const WAIT_MS = 60_000;

describe.each([
  ['one server', async () => (await startValkey()).port, ['ioredis', 'node-redis']],
  ['a cluster', async () => (await startCluster())[0].port, ['ioredis cluster', 'node-redis cluster']],
])('4 processes on %s', (_name, startStore, clients) => {
  const journal = newJournal();
  let replicas;

  beforeAll(async () => {
    // A busy machine must not pass for a store that is down.
    const env = { VALKEY_PORT: await startStore(), JOURNAL: journal.path, TIMEOUT_MS: 30_000, LEASE_MS: 60_000 };
    replicas = await Promise.all([...clients, ...clients].map((CLIENT) => startReplica({ ...env, CLIENT })));
  }, TIMEOUT_MS);

  test.each(['token-bucket', 'sliding-window', 'fixed-window'])(
    'admit exactly the limit of a %s',
    async (algorithm) => {
      const ask = (index) => replicas[index % 4].get(`/${algorithm}?key=${index % 5}&limit=100`);
      expect(tally(await inLanes(1500, 60, ask))).toEqual({ 200: 500, 429: 1000 });
    },
    TIMEOUT_MS,
  );

  test(
    'hold exactly the limit of slots',
    async () => {
      let refused = 0;
      const asked = Array.from({ length: 100 }, async (_, index) => {
        const answer = await replicas[index % 4].get('/concurrency?key=a&limit=30&hold');
        refused += Number(answer.status === 429);
        return answer;
      });
      const held = async () => (await Promise.all(replicas.map((each) => each.held()))).reduce((a, b) => a + b);
      await until(async () => refused + (await held()) === 100, WAIT_MS);
      for (const replica of replicas) await replica.letGo();
      expect(tally(await Promise.all(asked))).toEqual({ 200: 30, 429: 70 });
      await until(async () => (await replicas[0].get('/concurrency?key=a&limit=1')).status === 200, WAIT_MS);
    },
    TIMEOUT_MS,
  );

  test(
    'run 10,000 writes once each, though each is sent to two at once and then to a third',
    async () => {
      const answers = await inLanes(10_000, 32, async (index) => {
        const send = (offset) => replicas[(index + offset) % 4].write(`key-${index}`);
        return [...(await Promise.all([send(0), send(1)])), await send(2)];
      });
      expect(journal.runs()).toHaveLength(10_000);
      expect(new Set(journal.runs()).size).toBe(10_000);
      expect(Object.keys(tally(answers.flat()))).toEqual(['200', '409']);
      const runners = (three) => new Set(three.filter(({ status }) => status === 200).map(({ body }) => body.by));
      expect(answers.filter((three) => runners(three).size !== 1)).toEqual([]);
    },
    TIMEOUT_MS,
  );
});

describe('a process that stops in mid-handler', () => {
  const journal = newJournal();
  let env;
  let survivor;

  beforeAll(async () => {
    const { port } = await startValkey();
    env = { VALKEY_PORT: port, JOURNAL: journal.path, CLIENT: 'ioredis', TIMEOUT_MS: 30_000, LEASE_MS: 3000 };
    survivor = await startReplica(env);
  }, TIMEOUT_MS);

  const runsOf = (key) => journal.runs().filter((each) => each === key).length;
  const becomes = (ask, status) => until(async () => (await ask()).status === status, WAIT_MS);

  async function holding(begin) {
    const holder = await startReplica(env);
    const answer = begin(holder).catch(() => 'lost');
    await until(async () => (await holder.held()) === 1, WAIT_MS);
    return { holder, answer };
  }

  test(
    'killed: its write is reported as unknown, and is not run again',
    async () => {
      const write = (replica) => replica.write('killed', 'refuse?hold');
      const { holder } = await holding(write);
      expect((await write(survivor)).status).toBe(409);
      await holder.stop('SIGKILL');
      await becomes(() => write(survivor), 500);
      expect(await write(survivor)).toMatchObject({
        headers: { 'x-should-retry': 'false' },
        body: { code: 'idempotency-outcome-unknown' },
      });
      expect(runsOf('killed')).toBe(1);
    },
    TIMEOUT_MS,
  );

  test(
    'killed: its slot, which outlasted a lease while it lived, comes back',
    async () => {
      const ask = () => survivor.get('/concurrency?key=killed&limit=1');
      const { holder } = await holding((replica) => replica.get('/concurrency?key=killed&limit=1&hold'));
      const untilMs = performance.now() + 1.5 * env.LEASE_MS;
      await until(async () => {
        expect((await ask()).status).toBe(429);
        return performance.now() > untilMs;
      }, WAIT_MS);
      await holder.stop('SIGKILL');
      await becomes(ask, 200);
    },
    TIMEOUT_MS,
  );

  test(
    'frozen past its lease: its late answer ends the doubt',
    async () => {
      const write = (replica) => replica.write('frozen', 'refuse?hold');
      const { holder } = await holding(write);
      holder.child.kill('SIGSTOP');
      await becomes(() => write(survivor), 500);
      holder.child.kill('SIGCONT');
      await holder.letGo();
      await becomes(() => write(survivor), 200);
      expect([(await write(survivor)).body.by, runsOf('frozen')]).toEqual([holder.id, 1]);
    },
    TIMEOUT_MS,
  );

  test(
    "frozen, with whenUnknown: 'run': the second run is told, and the first cannot overwrite it",
    async () => {
      const write = (replica) => replica.write('taken', 'run?hold');
      const { holder, answer } = await holding(write);
      holder.child.kill('SIGSTOP');
      const second = becomes(() => write(survivor), 200);
      await until(async () => (await survivor.held()) === 1, WAIT_MS);
      await survivor.letGo();
      await second;

      holder.child.kill('SIGCONT');
      await holder.letGo();
      expect((await answer).body).toEqual({ by: holder.id, again: false });
      // Asked of the late holder, so that its attempt to store has reached the server first.
      expect((await write(holder)).body).toEqual({ by: survivor.id, again: true });
      expect(runsOf('taken')).toBe(2);
    },
    TIMEOUT_MS,
  );
});
