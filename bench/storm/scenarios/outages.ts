// outage, restart, fleet and chain: a dependency fails every request for a while.
import type { Case, Column, Scale } from '../case.js';
import { CLIENTS } from '../contenders.js';
import { poisson, scaled, span, within } from '../model/arrivals.js';
import { begunIn, peak, ratio, servedPercent, timeToFailMs } from '../model/statistics.js';
import { count, healthy, LIGHT_WORK_MS, PRICE, percent, quotient } from './common.js';

interface Outage {
  readonly scenario: string;
  readonly how: '503' | 'refused' | 'hang';
  readonly perSecond: number;
  readonly downMs: number;
  readonly clients?: number;
  readonly relays?: number;
  readonly targets: { load: number; rescued?: number; after?: number };
}

const OUTAGES: readonly Outage[] = [
  { scenario: 'outage', how: '503', perSecond: 100, downMs: 10_000, targets: { load: 1.05, rescued: 40, after: 99 } },
  { scenario: 'restart', how: '503', perSecond: 100, downMs: 4_000, targets: { load: 1.1, rescued: 99 } },
  { scenario: 'restart', how: 'refused', perSecond: 100, downMs: 4_000, targets: { load: 1.1, rescued: 99 } },
  { scenario: 'fleet', how: '503', perSecond: 100, downMs: 10_000, clients: 50, targets: { load: 1.3, after: 99 } },
  { scenario: 'chain', how: '503', perSecond: 10, downMs: 10_000, relays: 3, targets: { load: 1.1, after: 95 } },
  { scenario: 'chain', how: 'hang', perSecond: 10, downMs: 10_000, relays: 3, targets: { load: 2 } },
];

const FAULT = { 503: 'answers 503', refused: 'refuses connections', hang: 'never answers' };

/** The other cases run every peer. */
const SHORTLISTS: Record<string, Case['shortlist']> = {
  'restart refused': ['got', 'undici', 'aws-standard'],
  'fleet 503': ['got', 'cockatiel', 'aws-standard'],
  'chain hang': ['got', 'cockatiel', 'aws-standard'],
};

function outageCase({ scenario, how, relays, targets, ...size }: Outage, scale: Scale): Case {
  const perSecond = size.perSecond * scale.rate;
  const clients = size.clients ? scaled(size.clients, scale.pool) : 1;
  const down = span(2_000, size.downMs * scale.outage);
  const after = span(down.toMs, 3_000);
  const from = clients > 1 ? ` from ${clients} clients` : relays ? ` through ${relays} services` : '';
  const columns: Column[] = [
    quotient('load', 'requests a call', targets.load),
    percent('rescued', 'rescued', targets.rescued),
    percent('after', 'served after', targets.after),
    count('peak', 'peak 100ms'),
    PRICE,
  ];
  return {
    scenario,
    variant: how,
    description: `${perSecond} calls/s${from}; the server ${FAULT[how]} for ${(down.toMs - down.fromMs) / 1000} s`,
    contenders: how === '503' ? [...CLIENTS, 'stormbrake-both-ends'] : CLIENTS,
    shortlist: SHORTLISTS[`${scenario} ${how}`],
    cores: (relays ? 0.17 : 0.36) * scale.rate,
    relays,
    closed: how === 'refused' ? down : undefined,
    calls: (random) =>
      poisson(random, perSecond, span(0, after.toMs)).map((atMs) => ({
        atMs,
        workMs: LIGHT_WORK_MS * scale.latency,
        client: Math.floor(random() * clients),
      })),
    handler:
      ({ now }) =>
      (work, res, req) => {
        if (!within(down, now())) healthy(work, res, req);
        else if (how !== 'hang') res.sendStatus(503);
      },
    measure({ outcomes, arrivals, refusedConnectionsAtMs }) {
      const requestsAtMs = [...arrivals.map((arrival) => arrival.atMs), ...refusedConnectionsAtMs];
      const hit = begunIn(down, outcomes);
      return {
        load: ratio(requestsAtMs.filter((atMs) => within(down, atMs)).length, hit.length),
        rescued: servedPercent(hit),
        after: servedPercent(begunIn(after, outcomes)),
        peak: peak(requestsAtMs, 100),
        failMs: timeToFailMs(hit),
      };
    },
    columns,
    headline: { key: 'load', better: 'lower', provided: { key: 'after', atLeast: 95 } },
  };
}

export const outages = (scale: Scale): Case[] => OUTAGES.map((outage) => outageCase(outage, scale));
