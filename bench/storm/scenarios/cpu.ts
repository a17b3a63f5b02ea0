import type { Case, Handler, Scale } from '../case.js';
import { GUARDS } from '../contenders.js';
import { poisson, span } from '../model/arrivals.js';
import { goodputPercent, servedLatencyMs, timeToFailMs } from '../model/statistics.js';
import { count, milliseconds, PRICE, percent } from './common.js';

const burn: Handler = ({ workMs, answer }) => {
  const untilMs = performance.now() + workMs;
  while (performance.now() < untilMs);
  answer();
};

const awaitThenBurn: Handler = (...request) => void setTimeout(burn, 2, ...request);

/**
 * As a proxy in front would hold. From a cold pool even an unguarded server copes: Node accepts one connection a turn,
 * so the few callers that have one are served promptly while the rest time out in the kernel.
 */
const OPEN_CONNECTIONS = 200;

const VARIANTS = [
  { variant: 'kept-alive', words: 'on kept-alive connections', handler: burn },
  { variant: 'new-connections', words: 'on new connections', handler: burn, newConnections: true },
  { variant: 'await', words: 'after a 2 ms await', handler: awaitThenBurn },
  {
    variant: 'await-new',
    words: 'after a 2 ms await, on new connections',
    handler: awaitThenBurn,
    newConnections: true,
  },
];

export const cpu = (scale: Scale): Case[] =>
  VARIANTS.map(({ variant, words, handler, newConnections }) => {
    const workMs = 10 * scale.latency;
    const load = span(0, 6_000 * scale.outage);
    return {
      scenario: 'cpu',
      variant,
      description: `a handler burns ${workMs} ms ${words}, at ${2 * scale.rate}x load for ${load.toMs / 1000} s`,
      contenders: GUARDS,
      shortlist: handler === burn ? undefined : ['overload-protection'],
      cores: Infinity,
      burnsCpu: { workMs },
      ownServer: true,
      newConnections,
      openConnections: newConnections ? 0 : OPEN_CONNECTIONS,
      calls: (random) => poisson(random, (2 * scale.rate * 1000) / workMs, load).map((atMs) => ({ atMs, workMs })),
      handler: () => handler,
      measure: ({ outcomes, capacityPerSecond = 0 }) => ({
        goodput: goodputPercent(outcomes, load, capacityPerSecond, workMs),
        capacity: capacityPerSecond,
        p99Ms: servedLatencyMs(outcomes, 99),
        failMs: timeToFailMs(outcomes),
      }),
      columns: [
        percent('goodput', 'goodput', 95),
        count('capacity', 'capacity /s'),
        milliseconds('p99Ms', 'p99'),
        PRICE,
      ],
      headline: { key: 'goodput', better: 'higher' },
    };
  });
