// What the server process and the load process have in common: the clock, the watch on the loop, and the parent.
import { once } from 'node:events';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import type { LoopDelay } from '../model/starvation.js';

/** The system's monotonic clock, which reads the same in every process. */
export const machineMs = (): number => Number(process.hrtime.bigint() / 1000n) / 1000;

const RESOLUTION_MS = 20;

/** Returns a function that stops watching and reports. */
export function watchLoop(): () => LoopDelay {
  const histogram = monitorEventLoopDelay({ resolution: RESOLUTION_MS });
  histogram.enable();
  const [startMs, startCpu] = [machineMs(), process.cpuUsage()];
  const lateMs = (nanoseconds: number): number => Math.max(0, Math.round(nanoseconds / 1e6 - RESOLUTION_MS));
  return () => {
    histogram.disable();
    const { user, system } = process.cpuUsage(startCpu);
    const cores = Math.round((user + system) / (machineMs() - startMs)) / 1000;
    return { p95Ms: lateMs(histogram.percentile(95)), maxMs: lateMs(histogram.max), cores };
  };
}

/** Sends the parent a message and waits for its next one. */
export async function exchange<Reply>(message: object): Promise<Reply> {
  process.send?.(message);
  return (await once(process, 'message'))[0];
}

/** The job comes as an argument. The process ends with its parent's channel, however the parent ends. */
export function beginWorker<Brief>(): Brief {
  process.on('disconnect', () => process.exit());
  return JSON.parse(process.argv[2] ?? '');
}
