import { join } from 'node:path';
import { median } from '../storm/model/statistics.js';
import type { Row, SizedRow, SteadyRow, Variant } from './row.js';
import { Runner } from './runner.js';
import type { Reading } from './subject.js';

export interface Plan {
  readonly origin: string;
  readonly warmUp: number;
  readonly rounds: number;
  readonly processes: number;
  readonly profileDirectory: string | undefined;
}

/** Per unit of work. */
export interface Figure {
  readonly variant: string;
  readonly cpuUs: number;
  /** In a steady row: the median of its differences from the floor, round by round. */
  readonly addedUs?: number;
  /** In a sized row. */
  readonly size?: number;
  readonly wallUs?: number;
  readonly heldBytes?: number;
}

/** A second process of the floor. What it seems to add is the noise of the run. */
const CONTROL = 'the floor again (noise)';
const TURNS = 8;

const middle = (values: readonly number[]): number => Number((median(values) as number).toPrecision(4));

function shuffled<Item>(items: readonly Item[]): Item[] {
  return items
    .map((item) => ({ item, rank: Math.random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}

async function withRunners(row: Row, names: string[], plan: Plan, use: (runners: Runner[]) => Promise<void>) {
  const runners = names.map(
    (variant) => new Runner({ row: row.id, variant, origin: plan.origin }, row.variants[variant] as Variant),
  );
  try {
    await Promise.all(runners.map((runner) => runner.ready()));
    await use(runners);
  } finally {
    await Promise.all(runners.map((runner) => runner.end()));
  }
}

async function profiled(runners: Runner[], { profileDirectory }: Plan, run: () => Promise<void>): Promise<void> {
  if (!profileDirectory) return run();
  for (const runner of runners) await runner.order({ kind: 'start-profile' });
  await run();
  for (const runner of runners) {
    const name = `${runner.brief.row} ${runner.brief.variant}`.replace(/\W+/g, '-').replace(/-$/, '');
    await runner.order({ kind: 'save-profile', path: join(profileDirectory, `${name}.cpuprofile`) });
  }
}

/** A round is long enough to hold its share of garbage collection. Its turns are short, so that all meet the same noise. */
async function takeTurns(runners: Runner[], { count }: SteadyRow): Promise<number[]> {
  const totals = runners.map((runner) => ({ runner, cpuUs: 0 }));
  for (let turn = 0; turn < TURNS; turn++) {
    for (const total of shuffled(totals)) total.cpuUs += (await total.runner.round(count / TURNS)).cpuUs / TURNS;
  }
  return totals.map(({ cpuUs }) => cpuUs);
}

async function measureSteady(row: SteadyRow, plan: Plan): Promise<Figure[]> {
  const names = Object.keys(row.variants);
  const samples = [...names, CONTROL].map((variant) => ({ variant, cpuUs: [] as number[] }));
  // Two processes of one program settle on different machine code and heap sizes, so several take part.
  for (let generation = 0; generation < plan.processes; generation++) {
    await withRunners(row, [...names, names[0] as string], plan, async (runners) => {
      await Promise.all(runners.map((runner) => runner.round(row.count * plan.warmUp)));
      await profiled(runners, plan, async () => {
        for (let round = 0; round < plan.rounds; round++) {
          for (const [index, cpuUs] of (await takeTurns(runners, row)).entries()) samples[index]?.cpuUs.push(cpuUs);
        }
      });
    });
  }
  const floor = samples[0]?.cpuUs as number[];
  return samples.map(({ variant, cpuUs }) => ({
    variant,
    cpuUs: middle(cpuUs),
    addedUs: middle(cpuUs.map((each, round) => each - (floor[round] as number))),
  }));
}

async function measureSized(row: SizedRow, plan: Plan): Promise<Figure[]> {
  const cells = Object.keys(row.variants).flatMap((variant) =>
    row.sizes.map((size) => ({ variant, size, readings: [] as Reading[] })),
  );
  for (let generation = 0; generation < plan.processes; generation++) {
    for (const { variant, size, readings } of shuffled(cells)) {
      await withRunners(row, [variant], plan, ([runner]) => {
        const run = async (): Promise<void> => void readings.push(await (runner as Runner).round(size, true));
        return size === row.sizes.at(-1) ? profiled([runner as Runner], plan, run) : run();
      });
    }
  }
  return cells.map(({ variant, size, readings }) => {
    const of = (key: keyof Reading): number => middle(readings.map((reading) => reading[key]));
    return { variant, size, cpuUs: of('cpuUs'), wallUs: of('wallUs'), heldBytes: of('heldBytes') };
  });
}

export const measure = (row: Row, plan: Plan): Promise<Figure[]> =>
  'sizes' in row ? measureSized(row, plan) : measureSteady(row, plan);
