import type { Server } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { liveBytes } from '../heap.js';
import { inParallel, listen } from '../loopback.js';
import { type Findings, megabytes, OVERDUE_MS } from './checks.js';
import { ledger, SLOTS } from './clients.js';
import { freeze, jumpClock, skipAnHour } from './faults.js';
import { createProvider, createService, state } from './servers.js';
import { dropQueuedSpans, openSpans, ourMetrics } from './telemetry.js';
import { createTraffic, type Traffic } from './traffic.js';

const LANES = 48;
const LEGS = 12;
const WARM_UP_LEGS = 4;
/** More than a client remembers. */
const ORIGINS = 2500;
const SWEEPING_CALLS = 100;
const CYCLE = 4000;
const MAX_SURPRISES = 10;

async function until(condition: () => boolean, patienceMs: number, between = (): Promise<unknown> => sleep(50)) {
  const endMs = performance.now() + patienceMs;
  while (!condition() && performance.now() < endMs) await between();
}

const stuck = (): boolean => [...ledger.pending].some(({ atMs }) => performance.now() - atMs > OVERDUE_MS);

/** Gives up on calls that never settle, so that the run ends and reports them. */
async function unlessStuck(work: Promise<unknown>): Promise<void> {
  let done = false;
  await Promise.race([work, until(() => done || stuck(), Infinity)]);
  done = true;
}

function call(traffic: Traffic, index: number): Promise<unknown> {
  const phase = index % CYCLE;
  state.outage = phase >= 1000 && phase < 1200;
  if (phase % 500 === 0) jumpClock();
  if (phase === 3000) freeze(600);
  return traffic.one();
}

function watchForSurprises(): Set<string> {
  const surprises = new Set<string>();
  for (const event of ['unhandledRejection', 'uncaughtException', 'warning']) {
    process.on(event, (error) => surprises.size < MAX_SURPRISES && surprises.add(`${event}: ${error?.stack ?? error}`));
  }
  return surprises;
}

const rest = () => until(() => ledger.pending.size === 0 && openSpans.size === 0, OVERDUE_MS);

/** State that expires, idle connections and queued spans all vary with the pace of the run. What is left must not. */
async function weigh(traffic: Traffic, servers: readonly Server[]): Promise<number> {
  await rest();
  skipAnHour();
  // Old state is dropped when it is next used or read.
  await unlessStuck(inParallel(SWEEPING_CALLS, LANES, () => traffic.one()));
  await rest();
  await ourMetrics();
  state.writes.clear();
  for (const server of servers) server.closeAllConnections();
  await dropQueuedSpans();
  // Lets the exports and the abandoned handlers' timers run out.
  await sleep(500);
  return liveBytes();
}

/** A limit that was learned from the faults takes time and good answers to lift. A lost slot never comes back. */
async function countSlots(call: () => Promise<unknown>): Promise<number> {
  state.gathered = 0;
  const gather = () => unlessStuck(inParallel(SLOTS, SLOTS, call));
  await until(() => state.gathered >= SLOTS || stuck(), 20_000, gather);
  return state.gathered;
}

export async function soak(calls: number): Promise<Findings> {
  const surprises = watchForSurprises();
  const providerServer = createProvider();
  const provider = await listen(providerServer);
  const serviceServer = createService(provider);
  const traffic = createTraffic(await listen(serviceServer), provider);
  const heap: number[] = [];
  const startedAt = process.uptime();
  let made = 0;

  for (let leg = 1; leg <= LEGS && !stuck(); leg++) {
    const count = Math.round((calls * leg) / LEGS) - made;
    await unlessStuck(inParallel(count, LANES, () => call(traffic, made++)));
    state.outage = false;
    // After the first leg, so that the service's and the provider's names have labels of their own.
    if (leg === 1) await unlessStuck(inParallel(ORIGINS, LANES, () => traffic.one('origin')));
    if (stuck()) break;
    const bytes = await weigh(traffic, [providerServer, serviceServer]);
    if (leg > WARM_UP_LEGS) heap.push(bytes);
    const seconds = Math.round(process.uptime() - startedAt);
    console.log(`${made} calls, ${seconds} s, ${megabytes(bytes)} MB${leg > WARM_UP_LEGS ? '' : ' (warm-up)'}`);
  }

  const slots = { server: await countSlots(traffic.gatherDirectly), client: await countSlots(traffic.gather) };
  await rest();
  return { heap, slots, metrics: await ourMetrics(), surprises: [...surprises] };
}
