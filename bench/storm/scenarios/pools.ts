// metastable and overload: a server whose capacity is a pool of workers, and which finishes work that nobody waits for.
import type { Case, Interval, Scale } from '../case.js';
import { CLIENTS } from '../contenders.js';
import { poisson, type Random, scaled, span } from '../model/arrivals.js';
import {
  begunIn,
  goodputPercent,
  ratio,
  recoverySeconds,
  servedLatencyMs,
  servedPercent,
  timeToFailMs,
} from '../model/statistics.js';
import { WorkerPool } from '../model/worker-pool.js';
import { milliseconds, PRICE, percent, quotient, seconds } from './common.js';

function pool(workMs: number, scale: Scale, freeze?: Interval) {
  const workers = scaled(10, scale.pool);
  const meanMs = workMs * scale.latency;
  const handler: Case['handler'] = ({ now }) => {
    const workerPool = new WorkerPool(workers, freeze);
    return (work) => void setTimeout(work.answer, workerPool.submit(now(), work.workMs) - now());
  };
  return {
    meanMs,
    capacity: (workers * 1000) / meanMs,
    words: `${workers} workers of ${meanMs} ms`,
    drawWorkMs: (random: Random): number => meanMs * (0.8 + 0.4 * random()),
    shared: { handler, ownServer: true, contenders: [...CLIENTS, 'guard-with-got', 'overload-protection'] as const },
  };
}

function metastable(scale: Scale): Case {
  const freeze = span(4_000, 4_000 * scale.outage);
  const after = span(freeze.toMs, 26_000 * Math.max(1, scale.outage));
  const { capacity, words, drawWorkMs, shared } = pool(80, scale, freeze);
  const perSecond = 0.8 * scale.rate * capacity;
  return {
    ...shared,
    scenario: 'metastable',
    variant: 'freeze',
    description: `${words} at ${80 * scale.rate}% load freeze for ${4 * scale.outage} s of ${after.toMs / 1000} s`,
    shortlist: ['got', 'cockatiel'],
    cores: 0.0038 * perSecond,
    calls: (random) =>
      poisson(random, perSecond, span(0, after.toMs)).map((atMs) => ({ atMs, workMs: drawWorkMs(random) })),
    measure: ({ outcomes, arrivals }) => ({
      recoveryS: recoverySeconds(outcomes, after),
      goodput: servedPercent(outcomes),
      load: ratio(arrivals.length, outcomes.length),
      failMs: timeToFailMs(outcomes),
    }),
    columns: [
      seconds('recoveryS', 'recovery', 1),
      percent('goodput', 'goodput', 88),
      quotient('load', 'requests a call'),
      PRICE,
    ],
    headline: { key: 'goodput', better: 'higher' },
  };
}

function overload(scale: Scale): Case {
  const before = span(0, 2_000);
  const surge = span(before.toMs, 12_000 * scale.outage);
  const { capacity, meanMs, words, drawWorkMs, shared } = pool(200, scale);
  const perSecond = 3 * scale.rate * capacity;
  return {
    ...shared,
    scenario: 'overload',
    variant: 'surge',
    description: `${words} at ${3 * scale.rate}x load for ${12 * scale.outage} s; 20% of calls are critical, the rest bulk`,
    shortlist: ['got', 'undici', 'cockatiel', 'overload-protection'],
    cores: 0.0026 * perSecond,
    calls: (random) =>
      [...poisson(random, capacity / 2, before), ...poisson(random, perSecond, surge)].map((atMs) => ({
        atMs,
        workMs: drawWorkMs(random),
        priority: random() < 0.2 ? 'critical' : 'bulk',
      })),
    measure({ outcomes, arrivals }) {
      const critical = begunIn(surge, outcomes).filter((outcome) => outcome.priority === 'critical');
      return {
        goodput: goodputPercent(outcomes, surge, capacity, meanMs),
        critical: servedPercent(critical),
        criticalP99Ms: servedLatencyMs(critical, 99),
        load: ratio(arrivals.length, outcomes.length),
        failMs: timeToFailMs(outcomes),
      };
    },
    columns: [
      { ...percent('goodput', 'goodput', 95), targetFor: { 'guard-with-got': { atLeast: 85 } } },
      percent('critical', 'critical served', 99),
      milliseconds('criticalP99Ms', 'critical p99', 1_000 * scale.timeouts),
      quotient('load', 'requests a call'),
      PRICE,
    ],
    headline: { key: 'goodput', better: 'higher' },
  };
}

export const pools = (scale: Scale): Case[] => [metastable(scale), overload(scale)];
