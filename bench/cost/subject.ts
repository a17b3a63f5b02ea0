// The process of one variant. It reports its own CPU time, which counts the collector's and the compiler's threads too.
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { Session } from 'node:inspector/promises';
import { liveBytes } from '../heap.js';
import { listen } from '../loopback.js';
import type { Variant, Work } from './row.js';
import { ROWS } from './rows/index.js';

export interface Brief {
  readonly row: string;
  readonly variant: string;
  readonly origin: string;
}

export type Order =
  | { kind: 'work'; count: number; weighed: boolean }
  | { kind: 'read' }
  | { kind: 'start-profile' }
  | { kind: 'save-profile'; path: string };

/** Running totals, less what weighing cost. */
export interface Reading {
  readonly cpuUs: number;
  readonly wallUs: number;
  readonly heldBytes: number;
}

const brief: Brief = JSON.parse(process.argv[2] as string);
const variant = ROWS.find(({ id }) => id === brief.row)?.variants[brief.variant] as Variant;
const weighing = { cpuUs: 0, wallUs: 0 };
let heldBytes = 0;
let work: Work | undefined;
let profiler: Session | undefined;

function read(): Reading {
  const { user, system } = process.cpuUsage();
  return { cpuUs: user + system - weighing.cpuUs, wallUs: performance.now() * 1000 - weighing.wallUs, heldBytes };
}

function weigh(): void {
  const before = read();
  heldBytes = liveBytes();
  const after = read();
  weighing.cpuUs += after.cpuUs - before.cpuUs;
  weighing.wallUs += after.wallUs - before.wallUs;
}

async function obey(order: Order): Promise<[Reading, Reading]> {
  if (order.kind === 'work' && order.weighed) weigh();
  const before = read();
  if (order.kind === 'work') await work?.(order.count, order.weighed ? weigh : () => {});
  else if (order.kind === 'start-profile') {
    profiler = new (await import('node:inspector/promises')).Session();
    profiler.connect();
    await profiler.post('Profiler.enable');
    await profiler.post('Profiler.setSamplingInterval', { interval: 200 });
    await profiler.post('Profiler.start');
  } else if (order.kind === 'save-profile') {
    writeFileSync(order.path, JSON.stringify((await profiler?.post('Profiler.stop'))?.profile));
  }
  return [before, read()];
}

process.on('disconnect', () => process.exit());
process.on('message', async (order: Order) => process.send?.(await obey(order)));

if ('load' in variant) {
  process.send?.({ origin: await listen(createServer({ keepAliveTimeout: 0 }, await variant.start())) });
} else {
  work = await variant.start(brief.origin);
  process.send?.({});
}
