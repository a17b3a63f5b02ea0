import { ATTRIBUTE, METRIC, waitSpanName } from '../src/telemetry/names.js';
import { select } from './promql.js';
import type { Question } from './questions.js';

const HOP = '{{job}} → {{destination}}';
const summed = (metric: Parameters<typeof select>[0]): string => `sum by (job, destination) (${select(metric)})`;

export const PACING_QUESTION: Question = {
  title: 'Which limits hold us back?',
  charts: [
    {
      title: 'Calls waiting their turn',
      description: 'A queue that never empties means that the quota is too small for the work.',
      unit: 'short',
      queries: { [HOP]: summed(METRIC.pacingQueued) },
      traces: { operation: waitSpanName('pacing') },
    },
    {
      title: 'Limits learned from refusals',
      description:
        'What the provider serves before it refuses, summed over replicas: the evidence for asking for more.',
      unit: 'short',
      queries: {
        [`a second: ${HOP}`]: summed(METRIC.pacingRate),
        [`at once: ${HOP}`]: summed(METRIC.pacingConcurrency),
      },
      traces: { [ATTRIBUTE.pacingCause]: 'learned' },
    },
  ],
};
