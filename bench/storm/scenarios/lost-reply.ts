import type { Case, Scale } from '../case.js';
import { CLIENTS } from '../contenders.js';
import { poisson, span } from '../model/arrivals.js';
import { ratio, servedPercent, timeToFailMs } from '../model/statistics.js';
import { healthy, LIGHT_WORK_MS, PRICE, percent, quotient } from './common.js';

export const lostReply = (scale: Scale): Case => ({
  scenario: 'lost-reply',
  variant: 'cut',
  description: `${100 * scale.rate} POSTs/s for 10 s; 10% of replies are cut after the write`,
  contenders: CLIENTS,
  shortlist: ['got', 'cockatiel-retry', 'aws-standard'],
  cores: 0.32 * scale.rate,
  writes: true,
  ownServer: true,
  network:
    ({ random }) =>
    (req, res, next) => {
      if (random() < 0.1) {
        res.end = () => {
          req.socket.destroy();
          return res;
        };
      }
      next();
    },
  calls: (random) =>
    poisson(random, 100 * scale.rate, span(0, 10_000)).map((atMs) => ({ atMs, workMs: LIGHT_WORK_MS * scale.latency })),
  handler: () => healthy,
  measure({ outcomes, arrivals }) {
    const written = new Set<number>();
    const rewritten = new Set<number>();
    for (const { call, handledAtMs } of arrivals) {
      if (handledAtMs !== undefined) (written.has(call) ? rewritten : written).add(call);
    }
    return {
      served: servedPercent(outcomes),
      twice: ratio(100 * rewritten.size, outcomes.length),
      load: ratio(arrivals.length, outcomes.length),
      failMs: timeToFailMs(outcomes),
    };
  },
  columns: [
    percent('served', 'served', 99.8),
    { ...percent('twice', 'written twice'), target: { atMost: 0 } },
    quotient('load', 'requests a call'),
    PRICE,
  ],
  headline: { key: 'served', better: 'higher' },
});
