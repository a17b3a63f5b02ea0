import { styleText } from 'node:util';
import type { Sheet } from './sheet.js';

const paint = (style: 'bold' | 'red' | 'green', text: string): string =>
  styleText(style, text, { stream: process.stdout });

export function printable({ id, description, header, cells, notes }: Sheet): string {
  const lines = [header, ...cells];
  const widths = header.map((_, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)));
  const table = lines.map((line) =>
    line
      .map((cell, column) => (column === 0 ? cell.padEnd(widths[0] ?? 0) : cell.padStart(widths[column] ?? 0)))
      .join('  ')
      .replace(/\bMISSED\b/g, (word) => paint('red', word))
      .replace(/\bmet\b/g, (word) => paint('green', word))
      .trimEnd(),
  );
  return [`${paint('bold', id)}: ${description}`, ...[...table, ...notes].map((line) => `  ${line}`), ''].join('\n');
}

export function tally(sheets: readonly Sheet[]): string {
  const targets = sheets.reduce((sum, sheet) => sum + sheet.targets, 0);
  const misses = sheets.flatMap((sheet) => sheet.misses);
  return [`${targets - misses.length} of ${targets} targets met.`, ...misses.map((miss) => `  ${miss}`)].join('\n');
}
