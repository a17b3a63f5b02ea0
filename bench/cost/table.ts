import type { Figure } from './measure.js';
import type { Row, SteadyRow } from './row.js';

/** One row's figures on one version of Node. */
export interface Column {
  readonly node: string;
  readonly figures: readonly Figure[];
}

function number(value: number | undefined, signed = false): string {
  const digits = Math.abs(value ?? 0) < 100 ? 1 : 0;
  const signDisplay = signed ? 'always' : 'auto';
  return (
    value?.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay }) ?? ''
  );
}

/** A Markdown table, padded so that it reads in a terminal too. */
function grid(lines: readonly string[][]): string {
  const [header = [], ...body] = lines;
  const widths = header.map((_, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)));
  const rule = widths.map((width, column) => (column === 0 ? '-'.repeat(width) : `${'-'.repeat(width - 1)}:`));
  const pad = (cell: string, column: number) => cell[column === 0 ? 'padEnd' : 'padStart'](widths[column] ?? 0);
  return [header, rule, ...body].map((line) => `| ${line.map(pad).join(' | ')} |`).join('\n');
}

function verdicts({ targets = [] }: SteadyRow, columns: readonly Column[]): string[] {
  return targets.map(({ claim, atMost, share }) => {
    const results = columns.map(({ node, figures }) => {
      const added = (name: string) => figures.find(({ variant }) => variant === name)?.addedUs ?? Number.NaN;
      // Differences within a round cancel the machine's drift, so totals are rebuilt from them.
      const value = share((name) => (figures[0]?.cpuUs ?? Number.NaN) + added(name), added);
      return `${value.toFixed(2)} on Node ${node} (${value <= atMost ? 'met' : '**missed**'})`;
    });
    return `- ${claim}, target at most ${atMost.toFixed(2)}: ${results.join(', ')}`;
  });
}

export function table(row: Row, columns: readonly Column[]): string {
  const sized = 'sizes' in row;
  const header = columns.flatMap(({ node }) => [`Node ${node} CPU µs`, ...(sized ? ['wall µs', 'bytes'] : ['added'])]);
  const body = (columns[0]?.figures ?? []).map(({ variant, size }, line) => [
    sized && row.sizes.length > 1 ? `${variant}, ${size?.toLocaleString('en')}` : variant,
    ...columns.flatMap(({ figures }) => {
      const figure = figures.find((each) => each.variant === variant && each.size === size);
      const rest = sized ? [figure?.wallUs, figure?.heldBytes] : [line === 0 ? undefined : figure?.addedUs];
      return [number(figure?.cpuUs), ...rest.map((value) => number(value, !sized))];
    }),
  ]);
  const parts = [`### ${row.id}`, `${row.title}.`, grid([['', ...header], ...body])];
  return [...parts, sized ? '' : verdicts(row, columns).join('\n')].filter(Boolean).join('\n\n');
}
