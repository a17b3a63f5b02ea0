import { TITLE, VARIANTS, type Variant } from '../topology.js';
import { duration, percent, quotient } from '../words.js';
import type { Figures } from './figures.js';
import { COLOUR, paint } from './text.js';

const LABEL_WIDTH = 52;
const CELL_WIDTH = 20;

const share = (part: number, whole: number): string =>
  whole === 0 ? '-' : `${part} of ${whole} (${percent(part, whole)})`;

const SECTIONS: Record<string, Record<string, (figures: Figures) => string>> = {
  'The failing service': {
    'Requests received while it was down': (f) => String(f.requestsInOutage),
    'Per user request in that time': (f) => quotient(f.requestsInOutage, f.hit),
    'Requests in its busiest second': (f) => String(f.busiestSecond),
  },
  Users: {
    'Served, of all': (f) => share(f.served, f.visits),
    'Served, of those who came during the outage': (f) => share(f.hitServed, f.hit),
    'Their median wait': (f) => duration(f.hitServedMedianMs),
    'Median wait of those who got an error': (f) => duration(f.failedMedianMs),
    'Median wait before the outage': (f) => duration(f.healthyMedianMs),
  },
  Recovery: {
    'From the repair to the last delayed answer': (f) => duration(f.recoveryMs),
  },
};

export function table(figures: Record<Variant, Figures>): string[] {
  const titles = VARIANTS.map((variant) => paint(COLOUR[variant], TITLE[variant].padStart(CELL_WIDTH))).join('');
  return Object.entries(SECTIONS).flatMap(([heading, rows], index) => [
    index === 0 ? paint('bold', heading.padEnd(LABEL_WIDTH)) + titles : paint('bold', heading),
    ...Object.entries(rows).map(
      ([label, cell]) =>
        `  ${label}`.padEnd(LABEL_WIDTH) +
        VARIANTS.map((variant) => cell(figures[variant]).padStart(CELL_WIDTH)).join(''),
    ),
  ]);
}
