// quota and lanes: a provider limits the caller, who is not told the limit.
import type { Call, Case, Scale } from '../case.js';
import { CLIENTS } from '../contenders.js';
import { poisson, scaled, span } from '../model/arrivals.js';
import { LIMITERS, type Limit, lastAdmissionMs, type Shape } from '../model/provider-limits.js';
import { begunIn, ratio, servedLatencyMs, servedPercent, timeToFailMs } from '../model/statistics.js';
import { LIGHT_WORK_MS, milliseconds, multiple, PRICE, percent, quotient } from './common.js';

const BULK_DEADLINE_MS = 60_000;
const SHAPE_WORDS = { fixed: 'a fixed window', sliding: 'a sliding window', bucket: 'a token bucket' };

interface Provider extends Limit {
  readonly shape: Shape;
  readonly workMs: number;
  readonly headers?: boolean;
  readonly roundTripMs?: number;
}

function describe({ shape, limit, windowMs, headers, roundTripMs }: Provider): string {
  const rule =
    shape === 'concurrency'
      ? `${limit} at a time, of ${windowMs} ms`
      : `${SHAPE_WORDS[shape]} of ${limit} per ${windowMs / 1000} s`;
  return `${rule}${headers ? ', with X-RateLimit-*' : ''}${roundTripMs ? `, ${roundTripMs} ms away` : ''}`;
}

function provide(provider: Provider): Case['handler'] {
  const oneWayMs = (provider.roundTripMs ?? 0) / 2;
  const after = (delayMs: number, act: () => void): void => void (delayMs > 0 ? setTimeout(act, delayMs) : act());
  return ({ now }) => {
    const limiter = LIMITERS[provider.shape](provider);
    return ({ workMs, answer }, res) =>
      after(oneWayMs, () => {
        const { admitted, remaining, resetMs } = limiter(now());
        const reset = `${Math.max(1, Math.ceil(resetMs / 1000))}`;
        if (provider.headers) {
          res.set({
            'x-ratelimit-limit': provider.limit,
            'x-ratelimit-remaining': remaining,
            'x-ratelimit-reset': reset,
          });
        }
        if (admitted) after(workMs + oneWayMs, answer);
        else after(oneWayMs, () => res.set('retry-after', reset).sendStatus(429));
      });
  };
}

const CONDITIONS = [
  { suffix: '' },
  { suffix: '-headers', headers: true },
  { suffix: '-far', roundTripMs: 50 },
  { suffix: '-16-clients', clients: 16 },
];

type Condition = (typeof CONDITIONS)[number];

function quota(shape: Shape, condition: Condition, scale: Scale): Case {
  const { suffix, clients = 4, ...link } = condition;
  const workMs = (shape === 'concurrency' ? 300 : LIGHT_WORK_MS) * scale.latency;
  const [limit, windowMs] = shape === 'concurrency' ? [8, workMs] : [40, 2_000];
  const provider: Provider = { ...link, shape, workMs, windowMs, limit: scaled(limit, scale.pool) };
  const calls = scaled(160, scale.rate);
  const idealMs = lastAdmissionMs(shape, provider, calls) + workMs + (link.roundTripMs ?? 0);
  return {
    scenario: 'quota',
    variant: shape + suffix,
    description: `${calls} bulk calls at once from ${clients} clients against ${describe(provider)}`,
    contenders: [...CLIENTS, 'stormbrake-no-priority'],
    shortlist: suffix === '' ? undefined : ['undici', 'aws-adaptive'],
    cores: 0.05 * scale.rate,
    staggerMs: (suffix === '' ? 1_000 : 500) * scale.rate,
    calls: () =>
      Array.from({ length: calls }, (_, index) => ({
        atMs: 0,
        workMs,
        client: index % clients,
        priority: 'bulk',
        deadlineMs: BULK_DEADLINE_MS,
      })),
    handler: provide(provider),
    measure({ outcomes, arrivals }) {
      const served = outcomes.filter((outcome) => outcome.served);
      return {
        served: servedPercent(outcomes),
        refusals: ratio(arrivals.filter(({ status }) => status === 429).length, served.length),
        // A batch that lost much of its work has no finishing time worth comparing.
        finish: served.length < 0.95 * calls ? null : ratio(servedLatencyMs(served, 100), idealMs),
        failMs: timeToFailMs(outcomes),
      };
    },
    columns: [
      percent('served', 'finished', 100),
      {
        ...quotient('refusals', '429s a success', link.headers && shape !== 'concurrency' ? 0.2 : 0.4),
        targetFor: { 'stormbrake-no-priority': null },
      },
      multiple('finish', 'time over ideal', 1.25),
      PRICE,
    ],
    headline: { key: 'refusals', better: 'lower', provided: { key: 'served', atLeast: 95 } },
  };
}

function lanes(shape: Shape, condition: Condition, scale: Scale): Case {
  const { suffix, clients = 1, ...link } = condition;
  const workMs = 50 * scale.latency;
  const provider: Provider = { ...link, shape, workMs, limit: scaled(40, scale.pool), windowMs: 2_000 };
  const quotaPerSecond = (provider.limit * 1000) / provider.windowMs;
  const quiet = span(0, 4_000);
  // A pause between them, or the last quiet call would be slowed by the backfill and flatter every slowdown.
  const busy = span(quiet.toMs + 2 * (workMs + (link.roundTripMs ?? 0)), 10_000 * scale.outage);
  // What the quota allows in all of that time, so that the backfill alone could use every bit of it.
  const backfill = scaled((quotaPerSecond * (busy.toMs - busy.fromMs)) / 1000, 1);
  // Over a second, since making them all in one turn stalls the caller's loop for longer than a quiet call takes.
  const bulkCall = (index: number): Call => ({
    atMs: busy.fromMs + (1000 * index) / backfill,
    workMs,
    priority: 'bulk',
    deadlineMs: BULK_DEADLINE_MS,
  });
  return {
    scenario: 'lanes',
    variant: shape + suffix,
    description: `${backfill} bulk calls in a second${clients > 1 ? ` from ${clients} clients` : ''}; interactive ones need ${20 * scale.rate}% of ${describe(provider)}`,
    contenders: CLIENTS,
    shortlist: suffix === '' ? ['got', 'undici', 'aws-adaptive'] : ['got'],
    cores: 0.06 * scale.pool,
    staggerMs: 1_000 * scale.pool,
    calls: (random) =>
      [
        ...poisson(random, (quotaPerSecond / 5) * scale.rate, span(0, busy.toMs)).map((atMs) => ({ atMs, workMs })),
        ...Array.from({ length: backfill }, (_, index) => bulkCall(index)),
      ].map((call, index) => ({ ...call, client: index % clients })),
    handler: provide(provider),
    measure({ outcomes }) {
      const interactive = outcomes.filter((outcome) => !outcome.priority);
      const p99Ms = servedLatencyMs(begunIn(busy, interactive), 99);
      return {
        served: servedPercent(begunIn(busy, interactive)),
        p99Ms,
        slowdown: ratio(p99Ms, servedLatencyMs(begunIn(quiet, interactive), 99)),
        bulk: servedPercent(outcomes.filter((outcome) => outcome.priority)),
        failMs: timeToFailMs(outcomes),
      };
    },
    columns: [
      percent('served', 'interactive served', 100),
      milliseconds('p99Ms', 'their p99'),
      multiple('slowdown', 'over quiet', 2),
      // Dropping the backfill would keep the quota free.
      percent('bulk', 'bulk finished', 100),
      PRICE,
    ],
    headline: { key: 'p99Ms', better: 'lower', provided: { key: 'served', atLeast: 95 } },
  };
}

export const quotas = (scale: Scale): Case[] => [
  ...CONDITIONS.flatMap((condition) =>
    (Object.keys(LIMITERS) as Shape[]).map((shape) => quota(shape, condition, scale)),
  ),
  ...CONDITIONS.flatMap((condition) => (['bucket', 'fixed'] as const).map((shape) => lanes(shape, condition, scale))),
];
