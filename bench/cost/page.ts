import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import type { Figure, Plan } from './measure.js';
import { ROWS } from './rows/index.js';
import { table } from './table.js';

interface Run {
  readonly setting: string;
  readonly figures: readonly Figure[];
}

/** By row, then by Node's major version, so that either can be measured again alone. */
type Results = Record<string, Record<string, Run>>;

const inRepository = (path: string): URL => new URL(`../../../${path}`, import.meta.url);
const RESULTS = inRepository('bench/cost/results.json');
const PAGE = inRepository('docs/cost.md');
const START = '<!-- Everything below is written by `npm run bench:cost -- --write`. -->';

export const NODE_MAJOR = process.versions.node.split('.')[0] as string;

export function setting({ warmUp, rounds, processes }: Plan): string {
  const version = (name: string): string =>
    `${name} ${JSON.parse(readFileSync(inRepository(`node_modules/${name}/package.json`), 'utf8')).version}`;
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, ${process.platform}`;
  const software = [`Node ${process.versions.node}`, ...['got', 'express', '@opentelemetry/sdk-node'].map(version)];
  const date = new Date().toISOString().slice(0, 10);
  return `${date}, ${machine}; ${software.join(', ')}; ${processes} processes of ${rounds} rounds, after ${warmUp} to warm up`;
}

export function record(rowId: string, run: Run): void {
  const before: Results = existsSync(RESULTS) ? JSON.parse(readFileSync(RESULTS, 'utf8')) : {};
  before[rowId] = { ...before[rowId], [NODE_MAJOR]: run };
  const measured = ROWS.flatMap((row) => (before[row.id] ? [{ row, runs: before[row.id] ?? {} }] : []));

  const page = readFileSync(PAGE, 'utf8');
  if (!page.includes(START)) throw new Error(`docs/cost.md needs the line ${START}`);
  const settings = new Set(measured.flatMap(({ runs }) => Object.values(runs).map((each) => `- ${each.setting}`)));
  const tables = measured.map(({ row, runs }) =>
    table(
      row,
      Object.entries(runs).map(([node, { figures }]) => ({ node, figures })),
    ),
  );
  const parts = [page.slice(0, page.indexOf(START) + START.length), [...settings].join('\n'), ...tables];
  writeFileSync(PAGE, `${parts.join('\n\n')}\n`);
  const results = Object.fromEntries(measured.map(({ row, runs }) => [row.id, runs]));
  writeFileSync(RESULTS, `${JSON.stringify(results, null, 2)}\n`);
}
