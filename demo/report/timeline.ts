import type { Run } from '../comparison.js';
import { perVariant, TITLE, VARIANTS, type Variant } from '../topology.js';
import { duration } from '../words.js';
import { arrivalsAtInventory } from './figures.js';
import { COLOUR, paint } from './text.js';

const WIDTH = 42;
const HEIGHT = 6;
const AXIS_WIDTH = 6;
const GAP = '  ';
const EIGHTHS = ' ▁▂▃▄▅▆▇█';

/** Bar charts of the requests a second that reached inventory, side by side on one scale. */
export function timeline(runs: Record<Variant, Run>, lengthMs: number): string[] {
  // Whole half seconds, or steady load would fall unevenly into the bars.
  const stepMs = 500 * Math.ceil(lengthMs / 500 / WIDTH);
  const bars = Math.ceil(lengthMs / stepMs);
  const barWidth = Math.floor(WIDTH / bars);
  const rates = perVariant((variant) => {
    const arrivals = arrivalsAtInventory(runs[variant]).map((atMs) =>
      Math.floor((atMs - runs[variant].startMs) / stepMs),
    );
    return Array.from({ length: bars }, (_, bar) => (arrivals.filter((at) => at === bar).length * 1000) / stepMs);
  });
  const top = Math.max(1, ...rates.stock, ...rates.stormbrake);
  const width = bars * barWidth;
  const beside = (axis: string, cell: (variant: Variant) => string): string =>
    VARIANTS.map((variant) => paint('dim', axis.padStart(AXIS_WIDTH)) + cell(variant)).join(GAP);

  const rows = Array.from({ length: HEIGHT }, (_, row) =>
    beside(row % 3 === 0 ? `${Math.round((top * (HEIGHT - row)) / HEIGHT)} ┤` : '│', (variant) => {
      const cells = rates[variant].map((rate) => {
        const eighths = Math.round((rate / top) * HEIGHT * 8) - (HEIGHT - 1 - row) * 8;
        return EIGHTHS.charAt(Math.min(8, Math.max(0, eighths))).repeat(barWidth);
      });
      return paint(COLOUR[variant], cells.join(''));
    }),
  );
  const outageColumns = (variant: Variant): [number, number] => {
    const { outage, startMs } = runs[variant];
    const column = (atMs: number): number => Math.min(width, Math.round((atMs - startMs) / stepMs) * barWidth);
    return [column(outage.startMs), column(outage.endMs)];
  };
  return [
    beside('', (variant) => paint(COLOUR[variant], TITLE[variant].padEnd(width))),
    ...rows,
    beside('0 └', (variant) => {
      const [from, to] = outageColumns(variant);
      return (
        paint('dim', '─'.repeat(from)) + paint('red', '━'.repeat(to - from)) + paint('dim', '─'.repeat(width - to))
      );
    }),
    beside('', (variant) => {
      const label = `${' '.repeat(outageColumns(variant)[0])}down`;
      return paint('red', label) + paint('dim', duration(bars * stepMs).padStart(width - label.length));
    }),
  ];
}
