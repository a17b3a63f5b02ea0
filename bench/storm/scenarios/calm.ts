// A healthy service under traffic that can be mistaken for overload. A guard should do nothing.
import type { Call, Case, Handler, Scale } from '../case.js';
import { GUARDS } from '../contenders.js';
import { poisson, type Random, scaled, span } from '../model/arrivals.js';
import { percentile, servedPercent } from '../model/statistics.js';
import { count, healthy, milliseconds, percent } from './common.js';

const RUN = span(0, 6_000);
const CHANGE_AT_MS = 2_000;
const EVENTS_PATH = '/events';
/** What this caller loses is its own doing, so its requests are left out of the figures. */
const ROGUE_PATH = '/items/2';
const ITEM_PATH = '/items/1';

const handler: Handler = (work, res, req) => {
  if (req.path !== EVENTS_PATH) return healthy(work, res, req);
  res.type('text/event-stream').flushHeaders();
  const ticks = setInterval(() => res.write(':\n\n'), 1_000);
  res.on('close', () => clearInterval(ticks));
  setTimeout(() => {
    clearInterval(ticks);
    res.end();
  }, work.workMs);
};

type Variant = Pick<Case, 'variant' | 'description' | 'calls' | 'timers'>;

function variants(scale: Scale): Variant[] {
  const stream = (random: Random, perSecond: number, make: (atMs: number) => Omit<Call, 'atMs'>, when = RUN): Call[] =>
    poisson(random, perSecond * scale.rate, when).map((atMs) => ({ atMs, path: ITEM_PATH, ...make(atMs) }));
  const taking = (workMs: number) => () => ({ workMs });
  const slowing = (atMs: number) => ({ workMs: atMs < CHANGE_AT_MS ? 20 : 400 });
  const held = (path: string): Call[] =>
    Array.from({ length: scaled(200, scale.rate) }, (_, index) => ({
      atMs: (5 * index) / scale.rate,
      path,
      workMs: 5_000,
      bystander: { hangUpMs: 10_000 * scale.latency },
    }));
  const withRogue = (random: Random, bystander: () => Call['bystander']): Call[] => [
    ...stream(random, 50, taking(400)),
    ...stream(random, 50, () => ({ path: ROGUE_PATH, workMs: 400, bystander: bystander() })),
  ];

  return [
    {
      variant: 'burst',
      description: 'a cold service gets 300 calls of 100 ms at once',
      calls: () => Array.from({ length: scaled(300, scale.rate) }, () => ({ atMs: 0, path: ITEM_PATH, workMs: 100 })),
    },
    {
      variant: 'mix',
      description: 'the share of a 2 s route among 5 ms ones goes from 5% to 50% and back',
      timers: { attemptMs: 5_000, deadlineMs: 10_000 },
      calls: (random) =>
        stream(random, 100, (atMs) => {
          const slowShare = Math.floor(atMs / CHANGE_AT_MS) === 1 ? 0.5 : 0.05;
          return random() < slowShare ? { path: '/reports', workMs: 2_000 } : { workMs: 5 };
        }),
    },
    {
      variant: 'step',
      description: '20 calls/s of 100 ms become 200 calls/s',
      calls: (random) => [
        ...stream(random, 20, taking(100)),
        ...stream(random, 180, taking(100), { fromMs: CHANGE_AT_MS, toMs: RUN.toMs }),
      ],
    },
    { variant: 'slower', description: 'work of 20 ms becomes 400 ms', calls: (random) => stream(random, 100, slowing) },
    {
      variant: 'streams',
      description: '200 event streams are open beside 50 calls/s',
      calls: (random) => [...held(EVENTS_PATH), ...stream(random, 50, taking(20))],
    },
    {
      variant: 'long-polls',
      description: '200 long polls of 5 s wait beside 50 calls/s',
      calls: (random) => [...held('/poll'), ...stream(random, 50, taking(20))],
    },
    {
      variant: 'bulk',
      description: 'bulk callers at their default timeouts beside plain ones, while 20 ms becomes 400 ms',
      timers: 'defaults',
      calls: (random) => [
        ...stream(random, 80, (atMs) => ({ ...slowing(atMs), priority: 'bulk' })),
        ...stream(random, 20, slowing),
      ],
    },
    {
      variant: 'hang-ups',
      description: 'one caller, with half of the traffic, hangs up before its 400 ms answers',
      calls: (random) => withRogue(random, () => ({ hangUpMs: (20 + 370 * random()) * scale.latency })),
    },
    {
      variant: 'lies',
      description: 'one caller, with half of the traffic, claims ninth attempts, short deadlines and top priority',
      calls: (random) =>
        withRogue(random, () => ({
          hangUpMs: 2_000 * scale.latency,
          headers: {
            'stormbrake-attempt': '9',
            'stormbrake-deadline-ms': `${1 + Math.floor(300 * random())}`,
            'stormbrake-priority': 'critical',
          },
        })),
    },
  ];
}

export const calm = (scale: Scale): Case[] =>
  variants(scale).map((variant) => ({
    ...variant,
    scenario: 'calm',
    // With nothing refused there is nothing to retry, so the guard without the client would show nothing more.
    contenders: GUARDS.filter((name) => name !== 'guard-only'),
    shortlist: ['overload-protection'],
    cores: (variant.variant === 'burst' ? 0.4 : 0.25) * scale.rate,
    staggerMs: variant.variant === 'burst' ? 1_000 : undefined,
    ownServer: true,
    calls: (random) => variant.calls(random).map((call) => ({ ...call, workMs: call.workMs * scale.latency })),
    handler: () => handler,
    measure({ outcomes, arrivals }) {
      const honest = arrivals.filter(({ call }) => outcomes[call]?.path !== ROGUE_PATH);
      const heldMs = honest.flatMap(({ call, atMs, handledAtMs }) =>
        handledAtMs === undefined || outcomes[call]?.priority === 'bulk' ? [] : [handledAtMs - atMs],
      );
      return {
        refused: honest.filter(({ handledAtMs }) => handledAtMs === undefined).length,
        heldP99Ms: percentile(heldMs, 99),
        served: servedPercent(outcomes.filter((outcome) => !outcome.bystander)),
        requests: honest.length,
      };
    },
    columns: [
      count('refused', 'refused', 0),
      milliseconds('heldP99Ms', 'held p99', 50),
      percent('served', 'served', 100),
      count('requests', 'requests'),
    ],
  }));
