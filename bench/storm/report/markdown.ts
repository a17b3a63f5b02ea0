import type { Results } from '../results.js';
import type { Sheet } from './sheet.js';
import { tally } from './terminal.js';

const START = '<!-- storm:start -->';
const END = '<!-- storm:end -->';

const row = (cells: readonly string[]): string => `| ${cells.map((cell) => cell.trim()).join(' | ')} |`;

function section({ id, description, header, cells, notes }: Sheet): string {
  const table = [header, header.map((_, column) => (column === 0 ? '---' : '--:')), ...cells].map(row).join('\n');
  return [`### ${id}`, `${description.charAt(0).toUpperCase()}${description.slice(1)}.`, table, ...notes].join('\n\n');
}

export function markdown(
  { date, machine, versions, runs }: Results,
  sheets: readonly Sheet[],
  chartPath: string,
): string {
  const seeds = [...new Set(runs.map((run) => run.seed))];
  const packages = Object.entries(versions).map(([name, version]) => `${name} ${version}`);
  return [
    `Measured on ${date}: ${machine}. ${seeds.length > 1 ? 'Medians of seeds' : 'One run, seed'} ${seeds.join(', ')}.`,
    `Versions: ${packages.join(', ')}.`,
    `![Each contender's headline figures by scenario](${chartPath})`,
    tally(sheets).replace('\n', '\n\n').replaceAll('\n  ', '\n- '),
    ...sheets.map(section),
  ].join('\n\n');
}

export function replaceBetweenMarkers(page: string, content: string): string {
  const [start, end] = [page.indexOf(START), page.indexOf(END)];
  if (start < 0 || end < start) throw new Error(`The page needs ${START} and then ${END}.`);
  return `${page.slice(0, start)}${START}\n${content}\n${page.slice(end)}`;
}
