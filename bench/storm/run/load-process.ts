import { subscribe } from 'node:diagnostics_channel';
import { get } from 'node:http';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Call, Outcome } from '../case.js';
import { seeded } from '../model/arrivals.js';
import { type Caller, CONNECT_PATH, callPath, receipt } from './caller.js';
import { type Job, loadCallers, settingOf } from './job.js';
import type { Go, LoadReport, ServerReady } from './messages.js';
import { beginWorker, exchange, machineMs, watchLoop } from './worker.js';

const WARM_UP_CALLS = 20;
const CAPACITY_CALLS = 100;
const CAPACITY_CALLERS = 4;

const job = beginWorker<Job & ServerReady>();
const setting = settingOf(job);
const { theCase, contender } = setting;

/** Resolves with whether a 200 was read to its end. */
function plainGet(url: string, { headers, hangUpMs }: NonNullable<Call['bystander']>): Promise<boolean> {
  return new Promise((resolve) => {
    get(url, { headers, signal: AbortSignal.timeout(Math.ceil(hangUpMs)) }, (res) => {
      res.resume().on('close', () => resolve(res.complete && res.statusCode === 200));
    }).on('error', () => resolve(false));
  });
}

/** Requests a second that the unguarded handler answers when it is always busy and never swamped. */
async function measureCapacity(bareUrl: string, workMs: number): Promise<number> {
  const headers: Record<string, string> = theCase.newConnections ? { connection: 'close' } : {};
  const run = async (calls: number, ms: number): Promise<void> => {
    let left = calls;
    const keepCalling = async (): Promise<void> => {
      while (left-- > 0) {
        const ok = await plainGet(bareUrl + callPath(0, { workMs: ms }), { headers, hangUpMs: 30_000 });
        if (!ok) throw new Error('A request failed while capacity was being measured.');
      }
    };
    await Promise.all(Array.from({ length: CAPACITY_CALLERS }, keepCalling));
  };
  // Cold code would understate the capacity, and so flatter every goodput.
  await run(2 * CAPACITY_CALLS, 0);
  const startMs = machineMs();
  await run(CAPACITY_CALLS, workMs);
  return (CAPACITY_CALLS * 1000) / (machineMs() - startMs);
}

const makeCaller = await loadCallers(setting);
const calls = theCase.calls(seeded(`load ${job.caseId} ${job.seed}`)).sort((a, b) => a.atMs - b.atMs);
const callers = new Map([...new Set(calls.map((call) => call.client))].map((client) => [client, makeCaller()]));

// A client that cannot be served by a healthy server is a fault of the harness, and ends the run here.
const warmUpCaller = makeCaller();
await Promise.all(
  Array.from({ length: WARM_UP_CALLS }, async (_, id) => {
    const warmUp = () => warmUpCaller.call(job.warmUpUrl + callPath(id, { workMs: 1 }));
    // Many processes start at once, which can time a first try out.
    await warmUp().catch(() => sleep(1_000).then(() => makeCaller().call(job.warmUpUrl + callPath(id, { workMs: 1 }))));
  }),
);
const capacityPerSecond =
  job.bareUrl && theCase.burnsCpu ? await measureCapacity(job.bareUrl, theCase.burnsCpu.workMs) : undefined;
// All in one turn, so that none can reuse another's connection.
const connect = () => plainGet(job.url + CONNECT_PATH, { hangUpMs: 30_000 });
await Promise.all(Array.from({ length: theCase.openConnections ?? 0 }, connect));

const { zeroMs } = await exchange<Go>({});
const now = (): number => machineMs() - zeroMs;

const refusedConnectionsAtMs: number[] = [];
if (theCase.closed) {
  subscribe('net.client.socket', (message) => {
    (message as { socket: Socket }).socket.once('error', (error: NodeJS.ErrnoException) => {
      if (error.code === 'ECONNREFUSED') refusedConnectionsAtMs.push(now());
    });
  });
}

async function perform(call: Call, id: number): Promise<Outcome> {
  const url = job.url + callPath(id, call);
  const startMs = now();
  const priority = contender.ignoresPriority ? undefined : call.priority;
  const deadlineMs = call.deadlineMs && call.deadlineMs * job.scale.timeouts;
  const served = call.bystander
    ? await plainGet(url, call.bystander)
    : await (callers.get(call.client) as Caller).call(url, { priority, deadlineMs }).then(
        (body) => body === receipt(id),
        () => false,
      );
  const endMs = now();
  // A busy loop can deliver an answer after the deadline and still before the deadline's timer.
  const limitMs = call.bystander ? Infinity : (deadlineMs ?? setting.timers?.deadlineMs ?? Infinity);
  return { ...call, id, startMs, endMs, served: served && endMs - startMs <= limitMs };
}

await sleep(Math.max(0, -now() - 50));
const stopWatching = watchLoop();
const pending: Promise<Outcome>[] = [];
for (const [id, call] of calls.entries()) {
  // Open loop: a call leaves when it is due, whatever became of the others.
  if (call.atMs > now()) await sleep(Math.max(1, Math.ceil(call.atMs - now())));
  pending.push(perform(call, id));
}
const outcomes = await Promise.all(pending);
await exchange({ outcomes, refusedConnectionsAtMs, capacityPerSecond, loop: stopWatching() } satisfies LoadReport);
