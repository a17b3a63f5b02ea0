import type { Arrival, Case, Scale } from '../case.js';
import { CLIENTS } from '../contenders.js';
import { scaled } from '../model/arrivals.js';
import { peak, servedLatencyMs, servedPercent } from '../model/statistics.js';
import { count, healthy, LIGHT_WORK_MS, milliseconds, percent } from './common.js';

const HINT_SECONDS = 2;
/** Node's timers count whole milliseconds. */
const TIMER_GRAIN_MS = 1;
/** The server keeps the first refusals until then, so that they do leave at once. */
const RELEASE_AT_MS = 750;

/**
 * One process cannot send 2,000 requests in 100 ms, so with 10 calls each no client could miss the target. The clients
 * share nothing, so there they take turns, and each return is timed from its own refusal.
 */
function herdCase(callsEach: number, target: number, scale: Scale): Case {
  const clients = scaled(200, scale.rate);
  const together = callsEach === 1;
  const gapMs = together ? 500 / clients : 60;
  return {
    scenario: 'herd',
    variant: `${callsEach}-each`,
    description: `${clients} clients with ${callsEach} ${together ? 'call' : 'calls'} each get 429 and Retry-After: ${HINT_SECONDS}`,
    contenders: CLIENTS,
    shortlist: together ? undefined : ['got', 'aws-standard'],
    cores: together ? 0.25 * scale.rate : 0.53,
    staggerMs: together ? 1_000 : gapMs / 3,
    calls: () =>
      Array.from({ length: clients * callsEach }, (_, index) => {
        const client = Math.floor(index / callsEach);
        return { atMs: client * gapMs, client, workMs: LIGHT_WORK_MS * scale.latency };
      }),
    handler({ now }) {
      const refused = new Set<number>();
      return (work, res, req) => {
        if (refused.has(work.call)) return healthy(work, res, req);
        refused.add(work.call);
        const refuse = (): void => void res.set('retry-after', `${HINT_SECONDS}`).sendStatus(429);
        setTimeout(refuse, together ? Math.max(0, RELEASE_AT_MS - now()) : 0);
      };
    },
    measure({ outcomes, arrivals }) {
      const refusals = new Map<number, Arrival>();
      const returns = arrivals.flatMap((arrival) => {
        const refusedAtMs = refusals.get(arrival.call)?.answeredAtMs;
        if (arrival.status === 429) refusals.set(arrival.call, arrival);
        return refusedAtMs === undefined ? [] : [{ atMs: arrival.atMs, waitedMs: arrival.atMs - refusedAtMs }];
      });
      return {
        early: returns.filter(({ waitedMs }) => waitedMs < HINT_SECONDS * 1000 - TIMER_GRAIN_MS).length,
        peak: peak(
          returns.map(({ atMs, waitedMs }) => (together ? atMs : waitedMs)),
          100,
        ),
        served: servedPercent(outcomes),
        p99Ms: servedLatencyMs(outcomes, 99),
      };
    },
    columns: [
      count('early', 'early', 0),
      count('peak', 'peak 100ms', target * scale.rate),
      // Never coming back would make the lowest peak of all.
      percent('served', 'served', 100),
      milliseconds('p99Ms', 'p99'),
    ],
    headline: { key: 'peak', better: 'lower', provided: { key: 'served', atLeast: 95 } },
  };
}

export const herd = (scale: Scale): Case[] => [herdCase(1, 40, scale), herdCase(10, 400, scale)];
