import type { Case, Outcome, Scale } from '../case.js';
import { CLIENTS } from '../contenders.js';
import { poisson, span, within } from '../model/arrivals.js';
import { begunIn, ratio, servedLatencyMs, servedPercent, timeToFailMs } from '../model/statistics.js';
import { count, healthy, LIGHT_WORK_MS, milliseconds, PRICE, percent, quotient } from './common.js';

/** "Latency unchanged", with room for the noise of a shared machine; the shortest hold of any client is 50 ms. */
const UNCHANGED_MS = 25;

// A shard is told apart by its id alone, so to a client both paths are one route.
const PATHS = {
  route: { broken: '/reports', sound: '/items' },
  shard: { broken: '/items/13', sound: '/items/14' },
};

function partialCase(part: keyof typeof PATHS, share: number, scale: Scale): Case {
  const { broken, sound } = PATHS[part];
  const before = span(0, 1_500);
  const down = span(before.toMs, 6_000 * scale.outage);
  const isSound = (outcome: Outcome | undefined): boolean => outcome?.path === sound;
  return {
    scenario: 'partial',
    variant: `${part}-${share}`,
    description: `${100 * scale.rate} calls/s; a ${part} that takes ${share}% of them answers 503 for ${6 * scale.outage} s`,
    contenders: [...CLIENTS, 'stormbrake-both-ends'],
    shortlist: ['got', 'cockatiel'],
    cores: 0.33 * scale.rate,
    calls: (random) =>
      poisson(random, 100 * scale.rate, span(0, down.toMs)).map((atMs, index) => ({
        atMs,
        workMs: LIGHT_WORK_MS * scale.latency,
        // Dealt evenly: at 99%, chance could leave a run with no sound call at all.
        path: (index * (100 - share)) % 100 < 100 - share ? sound : broken,
      })),
    handler:
      ({ now }) =>
      (work, res, req) =>
        req.path === broken && within(down, now()) ? res.sendStatus(503) : healthy(work, res, req),
    measure({ outcomes, arrivals }) {
      const during = begunIn(down, outcomes);
      const soundCalls = during.filter(isSound);
      const doomed = during.filter((outcome) => !isSound(outcome));
      const p90Ms = servedLatencyMs(soundCalls, 90);
      const usualMs = servedLatencyMs(begunIn(before, outcomes), 90);
      const requests = arrivals.filter(({ call, atMs }) => within(down, atMs) && !isSound(outcomes[call]));
      return {
        served: servedPercent(soundCalls),
        calls: soundCalls.length,
        addedMs: p90Ms === null || usualMs === null ? null : p90Ms - usualMs,
        load: ratio(requests.length, doomed.length),
        failMs: timeToFailMs(doomed),
      };
    },
    columns: [
      percent('served', 'healthy served', 100),
      count('calls', 'healthy calls'),
      milliseconds('addedMs', 'added p90', UNCHANGED_MS),
      quotient('load', 'requests a call'),
      PRICE,
    ],
    headline: { key: 'served', better: 'higher' },
  };
}

export const partial = (scale: Scale): Case[] =>
  (['route', 'shard'] as const).flatMap((part) => [60, 95, 99].map((share) => partialCase(part, share, scale)));
