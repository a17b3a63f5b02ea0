import { readFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { CONTENDERS } from './contenders.js';
import { type Flags, parseFlags, USAGE } from './flags.js';
import { pack } from './model/packing.js';
import { type Sheet, sheetOf } from './report/sheet.js';
import { printable, tally } from './report/terminal.js';
import { FORMAT, type Result, writeResults } from './results.js';
import { type Job, settingOf } from './run/job.js';
import { runWave } from './run/wave.js';
import { caseId, UNSCALED } from './scenarios/index.js';

/** Two processes each, of about 70 MB. */
const MAX_SIDE_BY_SIDE = 36;

const PEER_PACKAGES = ['ky', 'undici', 'cockatiel', '@smithy/util-retry', 'overload-protection'];

function environment() {
  const manifest = (path: string) =>
    JSON.parse(readFileSync(new URL(`../../${path}package.json`, import.meta.url), 'utf8'));
  const peers = Object.fromEntries(PEER_PACKAGES.map((name) => [name, manifest('').dependencies[name]]));
  const fromRoot = (name: string): string => manifest(`../node_modules/${name}/`).version;
  return {
    date: new Date().toISOString().slice(0, 10),
    machine: `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, ${process.platform}, Node ${process.versions.node}`,
    versions: { stormbrake: manifest('../').version, got: fromRoot('got'), express: fromRoot('express'), ...peers },
  };
}

async function bench({ cases, contendersIn, seeds, scale, cores, json }: Flags): Promise<void> {
  const jobs: Job[] = cases.flatMap((theCase) =>
    seeds.flatMap((seed) =>
      contendersIn(theCase).map((contender) => ({ caseId: caseId(theCase), contender, seed, scale })),
    ),
  );
  const weigh = (job: Job): number => Math.max(settingOf(job).theCase.cores, cores / MAX_SIDE_BY_SIDE);
  // Spaced bursts fill the machine by themselves, whatever each run's average.
  const spacing = (job: Job): number | undefined => settingOf(job).theCase.staggerMs;
  const setup = environment();
  const runs: Result[] = [];
  const save = (): void => void (json && writeResults(json, { format: FORMAT, ...setup, scale, runs }));
  // A path that cannot be written should fail now, not after the first wave.
  save();

  console.log(`${jobs.length} runs on ${setup.machine}; seed ${seeds.join(', ')}`);
  if (!isDeepStrictEqual(scale, UNSCALED)) console.log('Scaled: the targets were set for the unscaled scenarios.');
  console.log();

  const sheets: Sheet[] = [];
  const waves = pack(jobs, weigh, spacing, cores);
  for (const [index, wave] of waves.entries()) {
    const results = await runWave(wave);
    // One more chance, in less company. The discarded run stays on record.
    const starved = wave.filter((_, position) => results[position]?.discarded);
    for (const again of pack(starved, weigh, spacing, cores / 2)) results.push(...(await runWave(again)));
    runs.push(...results);
    save();

    const nextCaseId = waves[index + 1]?.[0]?.caseId;
    for (const theCase of cases.slice(sheets.length)) {
      if (caseId(theCase) === nextCaseId) break;
      const sheet = sheetOf(theCase, runs);
      sheets.push(sheet);
      console.log(printable(sheet));
    }
  }
  console.log(`${tally(sheets)}\nTook ${Math.round(process.uptime())} s.`);
  if (runs.some((run) => run.failed)) process.exitCode = 1;
}

try {
  const flags = parseFlags(process.argv.slice(2));
  if (flags.help) console.log(USAGE);
  else if (flags.list) {
    for (const theCase of flags.cases) console.log(`${caseId(theCase).padEnd(29)} ${theCase.description}`);
    console.log(`\nContenders: ${Object.keys(CONTENDERS).join(', ')}`);
  } else await bench(flags);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
