import { once } from 'node:events';
import { join } from 'node:path';
import { listen } from '../support/server.js';
import { ROOT, start } from './programs.js';
import { startValkey } from './valkey.js';

const TIMEOUT_MS = 180_000;
const PROCESSES = 5;
/** Midway between the attempts a call that a shared budget gives, about 1.07, and separate ones, about 1.25. */
const DIVIDE = 1.16;
let valkey;

beforeAll(async () => {
  valkey = await startValkey();
}, TIMEOUT_MS);

/** Runs the callers to their end, and gives the calls that succeeded. `handler` is told the time since they began. */
async function runFleet(env, handler) {
  const ready: any[] = [];
  let startedAtMs;
  const { url, server } = await listen((req, res) => {
    if (req.url !== '/ready') return handler(req, res, performance.now() - startedAtMs);
    if (ready.push(res) < PROCESSES) return;
    startedAtMs = performance.now();
    for (const each of ready) each.end();
  });
  server.keepAliveTimeout = 0;
  const served = Array.from({ length: PROCESSES }, async () => {
    const args = [join(ROOT, 'test/stack/fleet-caller.mjs')];
    const { child, output } = await start(process.execPath, args, { env: { ...env, ORIGIN: url } });
    expect([...(await once(child, 'exit')), output()]).toEqual([0, null, expect.stringMatching(/served \d+/)]);
    return Number(/served (\d+)/.exec(output())?.[1]);
  });
  return (await Promise.all(served)).reduce((sum, count) => sum + count);
}

/** 100 calls a second over 50 clients. 500 succeed, which fills the budget; then all fails for 1,000; then 300 more. */
async function outage(env) {
  let calls = 0;
  let attemptsInOutage = 0;
  const load = { CLIENTS: 50 / PROCESSES, CALLS: 1800 / PROCESSES, GAP_MS: 10 * PROCESSES };
  const served = await runFleet({ ...env, ...load, OPTIONS: '{"deadlineMs":5000}' }, (req, res) => {
    if (req.headers['stormbrake-attempt'] === '1') calls++;
    const down = calls > 500 && calls <= 1500;
    attemptsInOutage += Number(down);
    res.writeHead(down ? 503 : 200).end();
  });
  const figures = { attemptsPerCall: attemptsInOutage / 1000, rescued: (served - 800) / 1000 };
  process.stderr.write(`${env.VALKEY_PORT ? 'shared' : 'separate'} budgets: ${JSON.stringify(figures)}\n`);
  return figures;
}

test(
  '50 clients that share a budget send few retries in an outage, and still rescue calls',
  async () => {
    const { attemptsPerCall, rescued } = await outage({ VALKEY_PORT: valkey.port });
    expect(attemptsPerCall).toBeLessThan(DIVIDE);
    expect(rescued).toBeGreaterThan(0.15);
  },
  TIMEOUT_MS,
);

test(
  'the same clients with a budget each send more',
  async () => {
    expect((await outage({})).attemptsPerCall).toBeGreaterThan(DIVIDE);
  },
  TIMEOUT_MS,
);

test(
  'five processes drain one stated rate between them',
  async () => {
    const rate = { limit: 40, windowMs: 1000 };
    const env = { VALKEY_PORT: valkey.port, CLIENTS: 1, CALLS: 40, GAP_MS: 0, OPTIONS: JSON.stringify({ rate }) };
    const arrivalsMs: number[] = [];
    const served = await runFleet(env, (_req, res, sinceMs) => arrivalsMs.push(sinceMs) && res.end());
    expect([served, arrivalsMs.length]).toEqual([200, 200]);
    // Counted from the start, which a slow machine can only make easier.
    const windowsBegun = (atMs) => Math.floor(atMs / rate.windowMs) + 1;
    expect(arrivalsMs.filter((atMs, index) => index >= rate.limit * windowsBegun(atMs))).toEqual([]);
    process.stderr.write(`200 calls at 40 a second took ${Math.round(arrivalsMs[199] - arrivalsMs[0])} ms\n`);
  },
  TIMEOUT_MS,
);
