import type { Case, Scale } from '../case.js';
import { CLIENTS } from '../contenders.js';
import { poisson, span } from '../model/arrivals.js';
import { ratio, servedLatencyMs, servedPercent, timeToFailMs } from '../model/statistics.js';
import { healthy, LIGHT_WORK_MS, milliseconds, PRICE, percent, quotient } from './common.js';

const VARIANTS = [
  { failing: 5, target: 99.9 },
  { failing: 20, target: 99.5 },
];

export const flaky = (scale: Scale): Case[] =>
  VARIANTS.map(({ failing, target }) => ({
    scenario: 'flaky',
    variant: `${failing}`,
    description: `${100 * scale.rate} calls/s for 12 s; ${failing}% of attempts get 503 at random`,
    contenders: [...CLIENTS, 'stormbrake-both-ends'],
    shortlist: ['got', 'undici', 'cockatiel-retry'],
    cores: 0.3 * scale.rate,
    calls: (random) =>
      poisson(random, 100 * scale.rate, span(0, 12_000)).map((atMs) => ({
        atMs,
        workMs: LIGHT_WORK_MS * scale.latency,
      })),
    handler:
      ({ random }) =>
      (work, res, req) =>
        100 * random() < failing ? res.sendStatus(503) : healthy(work, res, req),
    measure: ({ outcomes, arrivals }) => ({
      served: servedPercent(outcomes),
      load: ratio(arrivals.length, outcomes.length),
      p99Ms: servedLatencyMs(outcomes, 99),
      failMs: timeToFailMs(outcomes),
    }),
    columns: [
      { ...percent('served', 'served', target), digits: 2 },
      quotient('load', 'requests a call'),
      milliseconds('p99Ms', 'p99'),
      PRICE,
    ],
    headline: { key: 'served', better: 'higher' },
  }));
