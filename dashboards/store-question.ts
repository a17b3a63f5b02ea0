import { ATTRIBUTE, METRIC } from '../src/telemetry/names.js';
import { breakdown, select } from './promql.js';
import type { Question } from './questions.js';

export const STORE_QUESTION: Question = {
  title: 'Is the store answering, and do writes run once?',
  charts: [
    {
      title: 'Operations that the store failed',
      description: 'Quotas, budgets and rates are then held by each process alone, and keyed writes are refused.',
      unit: 'reqps',
      queries: { '{{use}}: {{job}}': breakdown(['job', 'use'], select(METRIC.storeFallbacks)) },
      traces: { [ATTRIBUTE.idempotency]: 'store-failed' },
    },
    {
      title: 'Keyed writes',
      description: '"replayed" and "running" are duplicates that were stopped. "unknown" needs a person to look.',
      unit: 'reqps',
      queries: { '{{result}}: {{job}}': breakdown(['job', 'result'], select(METRIC.idempotency)) },
      traces: { [ATTRIBUTE.idempotency]: '{{result}}' },
    },
  ],
};
