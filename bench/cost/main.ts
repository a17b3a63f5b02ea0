import { mkdirSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { numberFrom, wordsFrom } from '../flags.js';
import { listen } from '../loopback.js';
import { measure } from './measure.js';
import { createOrigin } from './origin.js';
import { NODE_MAJOR, record, setting } from './page.js';
import { GROUPS, ROWS } from './rows/index.js';
import { table } from './table.js';

const USAGE = `Usage: npm run bench:cost -- [flags]

  --row LIST      rows or groups, with commas between (default: main; see --list)
  --warm-up N     untimed rounds in each process; V8 is still compiling after 20 (default: 32)
  --rounds N      timed rounds in each process (default: 15)
  --processes N   how many processes of each variant take part, one after another (default: 3)
  --profile DIR   save a .cpuprofile of each variant there; the figures of such a run are too high
  --write         put the figures in docs/cost.md, beside those of other versions of Node
  --list          print the groups and their rows`;

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      row: { type: 'string', multiple: true },
      'warm-up': { type: 'string', default: '32' },
      rounds: { type: 'string', default: '15' },
      processes: { type: 'string', default: '3' },
      profile: { type: 'string' },
      write: { type: 'boolean' },
      list: { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) return console.log(USAGE);
  if (values.list) {
    for (const [group, rows] of Object.entries(GROUPS)) {
      console.log([group, ...rows.map(({ id, title }) => `  ${id.padEnd(20)}${title}`)].join('\n'));
    }
    return;
  }
  if (values.write && values.profile) throw new Error('--write cannot go with --profile, which slows what it watches.');
  const chosen = wordsFrom('row', values.row, [...Object.keys(GROUPS), ...ROWS.map(({ id }) => id)]) ?? ['main'];
  const rows = ROWS.filter((row) => chosen.some((name) => name === row.id || GROUPS[name]?.includes(row)));
  const sizes = {
    warmUp: Math.round(numberFrom('warm-up', values['warm-up'], 1, 1000)),
    rounds: Math.round(numberFrom('rounds', values.rounds, 1, 1000)),
    processes: Math.round(numberFrom('processes', values.processes, 1, 100)),
  };
  if (values.profile) mkdirSync(values.profile, { recursive: true });

  const plan = { ...sizes, origin: await listen(createOrigin().unref()), profileDirectory: values.profile };
  console.log(setting(plan));
  for (const row of rows) {
    const figures = await measure(row, plan);
    console.log(`\n${table(row, [{ node: NODE_MAJOR, figures }])}`);
    if (values.write) record(row.id, { setting: setting(plan), figures });
  }
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
