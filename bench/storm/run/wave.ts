import { starvation } from '../model/starvation.js';
import type { Result } from '../results.js';
import { Child } from './child.js';
import { type Job, settingOf } from './job.js';
import type { Go, LoadReport, ServerReady, ServerReport } from './messages.js';
import { machineMs } from './worker.js';

const LEAD_MS = 200;
/** Unrelated to any contender's timers, so that the same seed's arrivals do not coincide across runs. */
const STAGGER_MS = 37;
/** More at once would only make each start slower, until warm-up calls time out. */
const STARTERS = 4;

interface Pair {
  readonly server: Child;
  readonly load: Child;
}

/** Runs jobs side by side. None begins until all have started, since starting takes more CPU than running. */
export async function runWave(jobs: readonly Job[]): Promise<Result[]> {
  const pairs = new Map<Job, Pair | Error>();
  const waiting = [...jobs];
  const starter = async (): Promise<void> => {
    for (let job = waiting.shift(); job; job = waiting.shift())
      pairs.set(job, await start(job).catch((error) => error));
  };
  await Promise.all(Array.from({ length: STARTERS }, starter));

  let nextZeroMs = machineMs() + LEAD_MS;
  return Promise.all(
    jobs.map(async (job): Promise<Result> => {
      const { caseId, contender, seed } = job;
      const pair = pairs.get(job) as Pair | Error;
      const zeroMs = nextZeroMs;
      nextZeroMs += settingOf(job).theCase.staggerMs ?? STAGGER_MS;
      try {
        if (pair instanceof Error) throw pair;
        return { caseId, contender, seed, ...(await run(job, pair, { zeroMs })) };
      } catch (error) {
        return { caseId, contender, seed, failed: (error as Error).message };
      }
    }),
  );
}

async function start(job: Job): Promise<Pair> {
  const server = new Child('./server-process.js', job);
  let load: Child | undefined;
  try {
    load = new Child('./load-process.js', { ...job, ...(await server.next<ServerReady>()) });
    await load.next();
    return { server, load };
  } catch (error) {
    await Promise.all([server.end(), load?.end()]);
    throw error;
  }
}

async function run(job: Job, { server, load }: Pair, go: Go): Promise<Pick<Result, 'figures' | 'discarded' | 'loops'>> {
  const { theCase } = settingOf(job);
  try {
    server.send(go);
    load.send(go);
    const [{ loop, ...sent }, received] = await Promise.all([
      load.next<LoadReport>().finally(() => server.send({})),
      server.next<ServerReport>(),
    ]);
    const loops = { caller: loop, ...(!theCase.burnsCpu && { server: received.loop }) };
    const discarded = starvation(loops, job.scale.timeouts);
    return discarded
      ? { discarded, loops }
      : { figures: theCase.measure({ ...sent, arrivals: received.arrivals }), loops };
  } finally {
    await Promise.all([server.end(), load.end()]);
  }
}
