import type { Series, SideSeries, Timeline } from '../live/view.js';
import { TITLE, VARIANTS } from '../topology.js';

export interface Line {
  readonly label: string;
  /** The name of a CSS variable. */
  readonly colour: string;
  readonly dashed?: boolean;
  readonly values: (timeline: Timeline) => Series;
}

export interface Panel {
  readonly title: string;
  readonly caption: string;
  readonly unit: string;
  readonly digits: number;
  /** The axis reaches at least this high, so that noise on a calm chain does not look like a storm. */
  readonly top: number;
  readonly lines: readonly Line[];
}

const bothSides = (key: keyof SideSeries): Line[] =>
  VARIANTS.map((variant) => ({ label: TITLE[variant], colour: variant, values: (timeline) => timeline[variant][key] }));

export const PANELS: readonly Panel[] = [
  {
    title: 'Load at inventory',
    caption: 'Requests a second, retries included',
    unit: '',
    digits: 0,
    top: 40,
    lines: bothSides('load'),
  },
  {
    title: 'Users served',
    caption: 'Of those who came in each second',
    unit: '%',
    digits: 0,
    top: 100,
    lines: bothSides('servedPercent'),
  },
  {
    title: 'What users waited',
    caption: 'Median time to an answer or an error',
    unit: ' s',
    digits: 2,
    top: 1,
    lines: bothSides('waitSeconds'),
  },
  {
    title: 'Retry ratio at inventory',
    caption: 'Retries among the last 10 s of arrivals',
    unit: '%',
    digits: 0,
    top: 100,
    lines: [
      ...bothSides('retryPercent'),
      { label: 'threshold', colour: 'muted', dashed: true, values: (timeline) => timeline.thresholdPercent },
    ],
  },
  {
    title: 'Retry budget left',
    caption: 'Retries that each client can afford; stock got has no budget',
    unit: '',
    digits: 0,
    top: 50,
    lines: [
      { label: 'orders', colour: 'stormbrake', values: (timeline) => timeline.ordersTokens },
      { label: 'web', colour: 'stormbrake', dashed: true, values: (timeline) => timeline.webTokens },
    ],
  },
  {
    title: 'Refusals',
    caption: "Inventory's 429s and 503s, and retries denied, each second",
    unit: '',
    digits: 0,
    top: 40,
    lines: [
      ...bothSides('refusals'),
      { label: 'denied', colour: 'stormbrake', dashed: true, values: (timeline) => timeline.retriesDenied },
    ],
  },
];
