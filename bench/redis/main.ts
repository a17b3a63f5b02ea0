// What a shared limiter costs an Express server, beside its peers. It starts a server of its own on loopback.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { availableParallelism, cpus, homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Sender } from '../cost/sender.js';
import { numberFrom } from '../flags.js';
import { inParallel, listen } from '../loopback.js';
import { median } from '../storm/model/statistics.js';
import { Child } from '../storm/run/child.js';
import { FLOOR, LIMITERS, OURS, PEER } from './limiters.js';
import type { Brief } from './server.js';

const USAGE = `Usage: npm run bench:redis -- [flags]

  --server PATH     valkey-server or redis-server (default: the one from \`bash test/stack/install.sh conda\`)
  --connections N   requests in flight, in eights (default: 64)
  --rounds N        timed rounds of each limiter, taken in turn (default: 40)`;

const CALLERS = 1000;
const ROUND = 1500;
const WARM_UP = 12_000;
const SCARCE = 100;
const INSTALLED = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'stormbrake-stack/bin/valkey-server');

async function startStore(path: string): Promise<{ store: ChildProcess; port: number }> {
  const finder = createServer();
  const port = Number(new URL(await listen(finder)).port);
  await once(finder.close(), 'close');
  const args = ['--bind', '127.0.0.1', '--port', String(port), '--save', ''];
  const store = spawn(path, args, { cwd: tmpdir(), stdio: ['ignore', 'pipe', 'inherit'] });
  await new Promise((resolve, reject) => {
    store.stdout.on('data', (text) => String(text).includes('Ready to accept') && resolve(undefined));
    store.on('error', (error) => reject(new Error(`${error.message}\n\n${USAGE}`)));
    store.on('exit', () => reject(new Error(`${path} ended before it was ready.`)));
  });
  return { store, port };
}

async function perSecond(senders: Sender[], count: number): Promise<number> {
  const each = Math.ceil(count / senders.length);
  const startedAtMs = performance.now();
  await Promise.all(senders.map((sender) => sender.send(each, true)));
  return (each * senders.length * 1000) / (performance.now() - startedAtMs);
}

async function admitted(origin: string, width: number): Promise<number> {
  let count = 0;
  await inParallel(SCARCE * 4, width, async () => {
    const response = await fetch(`${origin}/scarce`, { headers: { 'x-caller': 'one' } });
    await response.arrayBuffer();
    count += Number(response.ok);
  });
  return count;
}

async function compare(port: number, connections: number, rounds: number, children: Child[]): Promise<void> {
  const load = { status: 200, headers: (serial: number) => `x-caller: ${(serial * 7919) % CALLERS}\r\n` };
  const rows = [];
  for (const [index, limiter] of Object.keys(LIMITERS).entries()) {
    const brief: Brief = { limiter, port, prefix: `bench-${index}`, scarce: SCARCE };
    const child = new Child(new URL('./server.js', import.meta.url).href, brief);
    children.push(child);
    const origin = await child.next<string>();
    // The senders are out of step, so that the requests of one batch seldom share a key.
    const senders = Array.from(
      { length: Math.ceil(connections / 8) },
      (_, lane) => new Sender(origin, { ...load, headers: (serial) => load.headers(serial * 64 + lane) }),
    );
    await perSecond(senders, WARM_UP);
    rows.push({ limiter, origin, senders, rates: [] as number[] });
  }
  for (let round = 0; round < rounds; round++) {
    const first = round % rows.length;
    for (const row of [...rows.slice(first), ...rows.slice(0, first)])
      row.rates.push(await perSecond(row.senders, ROUND));
  }

  const floor = rows.find(({ limiter }) => limiter === FLOOR)?.rates as number[];
  const lost: Record<string, number> = {};
  console.log(
    `\n| | Requests a second | Throughput lost | Admitted of ${SCARCE * 4}, limit ${SCARCE} |\n|---|---|---|---|`,
  );
  for (const { limiter, origin, senders, rates } of rows) {
    const share = median(rates.map((rate, round) => 1 - rate / (floor[round] as number))) as number;
    lost[limiter] = share;
    const cells = [limiter, Math.round(median(rates) as number), `${(share * 100).toFixed(1)}%`];
    console.log(`| ${[...cells, await admitted(origin, connections)].join(' | ')} |`);
    for (const sender of senders) sender.close();
  }
  const ratio = (lost[OURS] as number) / (lost[PEER] as number);
  console.log(`\nOur loss is ${ratio.toFixed(2)} of rate-limiter-flexible's. The target is at most 0.5.`);
}

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      server: { type: 'string', default: INSTALLED },
      connections: { type: 'string', default: '64' },
      rounds: { type: 'string', default: '40' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) return console.log(USAGE);
  const connections = numberFrom('connections', values.connections, 8, 512);
  const rounds = numberFrom('rounds', values.rounds, 1, 1000);
  const { store, port } = await startStore(values.server);
  process.once('SIGTERM', () => process.exit(1)).once('exit', () => store.kill());
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`;
  console.log(`${machine}, Node ${process.versions.node}; ${connections} connections, ${rounds} rounds of ${ROUND}`);
  const children: Child[] = [];
  try {
    await compare(port, connections, rounds, children);
  } finally {
    await Promise.all(children.map((child) => child.end()));
    store.kill();
  }
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
