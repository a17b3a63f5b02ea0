import type { Case, Column, Target } from '../case.js';
import type { Result } from '../results.js';
import { caseId } from '../scenarios/index.js';
import { leadOverBestPeer, meets, type Row, rowsOf, targetOf } from './summary.js';

/** One case's results in words and cells, ready for a terminal or for Markdown. */
export interface Sheet {
  readonly id: string;
  readonly description: string;
  readonly header: string[];
  readonly cells: string[][];
  readonly notes: string[];
  readonly targets: number;
  readonly misses: string[];
}

export function format({ unit, digits }: Column, value: number | null | undefined): string {
  if (value === null || value === undefined) return '-';
  if (value === Infinity) return 'never';
  return withUnit(Number(value.toFixed(digits)).toFixed(digits), unit);
}

const withUnit = (text: string, unit: Column['unit']): string => (unit.endsWith('s') ? `${text} ${unit}` : text + unit);

const formatTarget = ({ unit }: Column, target: Target): string =>
  'atMost' in target ? `≤${withUnit(`${target.atMost}`, unit)}` : `≥${withUnit(`${target.atLeast}`, unit)}`;

export function sheetOf(theCase: Case, results: readonly Result[]): Sheet {
  const id = caseId(theCase);
  const { columns, description } = theCase;
  const rows = rowsOf(theCase, results);
  const misses: string[] = [];
  let targets = 0;

  const cells = rows.flatMap(({ contender, figures }) => {
    const verdicts = columns.map((column) => {
      const target = targetOf(column, contender);
      if (!target) return '';
      targets++;
      if (meets(figures?.[column.key], target)) return `${formatTarget(column, target)} met`;
      const found = figures ? format(column, figures[column.key]) : 'no result';
      misses.push(`${id}, ${contender}, ${column.title}: ${found} against ${formatTarget(column, target)}`);
      return `${formatTarget(column, target)} ${figures ? 'MISSED' : '?'}`;
    });
    const line = [contender, ...columns.map((column) => format(column, figures?.[column.key]))];
    return verdicts.some(Boolean) ? [line, ['  target', ...verdicts]] : [line];
  });

  const troubles = results.flatMap(({ caseId: of, contender, seed, discarded, failed }) =>
    of === id && (discarded ?? failed)
      ? [`${discarded ? 'Discarded' : 'Failed'}: ${contender}, seed ${seed}: ${discarded ?? failed}`]
      : [],
  );
  const header = ['', ...columns.map((column) => column.title)];
  return { id, description, header, cells, notes: [...comparison(theCase, rows), ...troubles], targets, misses };
}

function comparison(theCase: Case, rows: readonly Row[]): string[] {
  const { headline, columns } = theCase;
  const columnOf = (key: string): Column => columns.find((column) => column.key === key) as Column;
  const lead = leadOverBestPeer(theCase, rows);
  if (!headline || !lead) return [];
  const column = columnOf(headline.key);
  const { provided } = headline;
  const among = provided ? ` with ${provided.atLeast}% ${columnOf(provided.key).title}` : '';
  return [
    `Best peer${among}, by ${column.title}: ${lead.peer}, ${format(column, lead.theirs)}; stormbrake ${format(column, lead.ours)}.`,
  ];
}
