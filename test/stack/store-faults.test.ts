import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/server.js';
import { eventually, freePort, program, ROOT, scratchFolder, start } from './programs.js';
import { inLanes, newJournal, startReplica, tally } from './replicas.js';
import { CONNECT, startCluster, startValkey } from './valkey.js';

const TIMEOUT_MS = 180_000;
const WAIT_MS = 60_000;
const MAX_ROUNDS = 5000;
const journal = newJournal();
const metricsPorts: number[] = [];
let valkey;
let replicas;
let prometheusUrl;

async function startMeasured(CLIENT, VALKEY_PORT) {
  const port = await freePort();
  metricsPorts.push(port);
  const telemetry = {
    OTEL_TRACES_EXPORTER: 'none',
    OTEL_LOGS_EXPORTER: 'none',
    OTEL_NODE_RESOURCE_DETECTORS: 'env',
    OTEL_METRICS_EXPORTER: 'prometheus',
    OTEL_EXPORTER_PROMETHEUS_HOST: '127.0.0.1',
    OTEL_EXPORTER_PROMETHEUS_PORT: String(port),
  };
  const register = ['--import', join(ROOT, 'dist/register/index.js')];
  return startReplica({ ...telemetry, CLIENT, VALKEY_PORT, JOURNAL: journal.path, TIMEOUT_MS: 2000 }, register);
}

async function startPrometheus() {
  const [port, config] = [await freePort(), join(scratchFolder(), 'prometheus.yml')];
  const targets = metricsPorts.map((each) => `127.0.0.1:${each}`);
  const settings = {
    global: { scrape_interval: '2s', evaluation_interval: '2s' },
    rule_files: [join(ROOT, 'ops/rules/*.yml')],
    scrape_configs: [{ job_name: 'shop', static_configs: [{ targets }] }],
  };
  writeFileSync(config, JSON.stringify(settings));
  await start(
    program('prometheus'),
    [`--config.file=${config}`, `--storage.tsdb.path=${scratchFolder()}`, `--web.listen-address=127.0.0.1:${port}`],
    { port },
  );
  return `http://127.0.0.1:${port}`;
}

async function series(query) {
  const response = await fetch(`${prometheusUrl}/api/v1/query?${new URLSearchParams({ query })}`);
  return ((await response.json()) as any).data.result.map(({ metric }) => metric);
}

beforeAll(async () => {
  valkey = await startValkey('--appendonly', 'yes', '--appendfsync', 'always');
  replicas = await Promise.all(['ioredis', 'node-redis'].map((client) => startMeasured(client, valkey.port)));
  prometheusUrl = await startPrometheus();
  await eventually(async () => expect(await series('stormbrake_store_fallbacks_total{use="quota"}')).toHaveLength(2));
}, TIMEOUT_MS);

/** How many of 12 requests, spread over both replicas, a new caller with a limit of 3 gets. */
async function admitted() {
  const path = `/token-bucket?key=${randomUUID()}&limit=3`;
  return tally(await inLanes(12, 1, (index) => replicas[index % 2].get(path)))[200];
}

const writeEverywhere = () => Promise.all(replicas.map((replica) => replica.write(randomUUID())));
const healthy = async () => (await admitted()) === 3 && tally(await writeEverywhere())[200] === 2;

/** Keeps reads, slots and writes coming while `during` runs. Then every write must have run once, or be able to. */
async function underLoad(during) {
  await until(healthy, WAIT_MS);
  const writes = new Map<string, number>();
  const reads: any[] = [];
  const slots = `/concurrency?key=${randomUUID()}&limit=`;
  let over = false;
  const load = inLanes(8, 8, async (lane) => {
    for (let round = 0; !over && round < MAX_ROUNDS; round++) {
      const [replica, key] = [replicas[lane % 2], randomUUID()];
      const asked = [
        replica.write(key),
        replica.get('/sliding-window?key=load&limit=1000000'),
        replica.get(`${slots}999`),
      ];
      const [write, ...answers] = await Promise.all(asked);
      writes.set(key, write.status);
      reads.push(...answers);
      await sleep(10);
    }
  });
  try {
    await until(() => writes.size > 50, WAIT_MS);
    await during();
    await until(healthy, WAIT_MS);
  } finally {
    over = true;
    await load;
  }

  expect(tally(reads)).toEqual({ 200: reads.length });
  const ran = new Set(journal.runs());
  expect([...writes].filter(([key, status]) => status !== (ran.has(key) ? 200 : 503))).toEqual([]);
  const keys = [...writes.keys()];
  const resend = (index) => until(async () => (await replicas[index % 2].write(keys[index])).status === 200, WAIT_MS);
  await inLanes(keys.length, 16, resend);
  expect(journal.runs().filter((key) => writes.has(key))).toHaveLength(writes.size);
  await until(async () => (await replicas[0].get(`${slots}1`)).status === 200, WAIT_MS);
  return [...writes.values()].map((status) => ({ status }));
}

async function expectFallback() {
  await until(async () => (await admitted()) === 6, WAIT_MS);
  for (const { status, headers } of await writeEverywhere()) {
    expect([status, headers['stormbrake-refused']]).toEqual([503, 'overload']);
  }
}

test(
  'scripts that are flushed are sent again, and nobody notices',
  async () => {
    const admin = await CONNECT.ioredis(valkey.port);
    const writes = await underLoad(async () => {
      for (let flushes = 0; flushes < 20; flushes++) {
        await admin.script('FLUSH');
        await admitted();
      }
    });
    admin.disconnect();
    expect(tally(writes)).toEqual({ 200: writes.length });
  },
  TIMEOUT_MS,
);

test(
  'frozen: quotas are counted locally, writes are refused, and the claims that ran late are undone',
  async () => {
    const writes = await underLoad(async () => {
      valkey.process.child.kill('SIGSTOP');
      await expectFallback();
      valkey.process.child.kill('SIGCONT');
    });
    expect(tally(writes)[503]).toBeGreaterThan(0);
  },
  TIMEOUT_MS,
);

test(
  'killed and restarted: the same, and a metric, an alert and a warning say so',
  async () => {
    await underLoad(async () => {
      await valkey.process.stop('SIGKILL');
      await expectFallback();
      await eventually(async () => {
        const uses = await series('sum by (use) (increase(stormbrake_store_fallbacks_total[10s])) > 0');
        expect(uses.map(({ use }) => use).toSorted()).toEqual(['idempotency', 'quota']);
        expect(await series('ALERTS{alertname="StormbrakeWritesRefused", job="shop"}')).toHaveLength(1);
      });
      await valkey.restart();
    });
    for (const replica of replicas) expect(replica.output()).toContain('redisStore(): the store failed');
  },
  TIMEOUT_MS,
);

test(
  'one frozen node of a cluster leaves the writes of the other two running',
  async () => {
    const nodes = await startCluster();
    const replica = await startReplica({
      CLIENT: 'ioredis cluster',
      VALKEY_PORT: nodes[0].port,
      JOURNAL: journal.path,
    });
    const burst = async () => tally(await inLanes(300, 30, () => replica.write(randomUUID())));
    await until(async () => (await burst())[200] === 300, WAIT_MS);
    nodes[2].process.child.kill('SIGSTOP');
    // About 200, unless a busy machine makes a live node miss the timeout too.
    await until(async () => {
      const { 200: served = 0, 503: refused = 0 } = await burst();
      expect([served + refused, refused > 0]).toEqual([300, true]);
      return served > 150;
    }, WAIT_MS);
    nodes[2].process.child.kill('SIGCONT');
    await until(async () => (await burst())[200] === 300, WAIT_MS);
  },
  TIMEOUT_MS,
);
