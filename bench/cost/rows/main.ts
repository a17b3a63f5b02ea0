import type { SteadyRow, Variant } from '../row.js';
import { bareGot, calling, cockatielGot, ourClient } from './clients.js';
import { startSdk } from './sdk.js';
import {
  expressRateLimit,
  middleware,
  nothing,
  overloadProtection,
  PLENTY,
  rateLimiterFlexible,
  serving,
  WINDOW_MS,
} from './servers.js';

type Get = (url: string) => Promise<unknown>;

const untraced = (create: () => Promise<Get>): Variant => calling(create, (get, origin) => get(`${origin}/plain`));

/** The origin answers 400 to a request on this path that has no traceparent, so tracing cannot be off unnoticed. */
const traced = (create: () => Promise<Get>, instrumented: boolean, exported: boolean): Variant =>
  calling(
    (origin) => startSdk({ instrumented, ...(exported && { exportTo: origin }) }).then(create),
    (get, origin) => get(`${origin}/traced`),
  );

const TRACED_PEER = 'got + cockatiel + instrumentation-http';

export const tracedVariants = (exported: boolean): SteadyRow['variants'] => ({
  'bare got, no SDK': untraced(bareGot),
  [TRACED_PEER]: traced(() => cockatielGot(true), true, exported),
  stormbrake: traced(() => ourClient(), false, exported),
  'stormbrake + instrumentation-http': traced(() => ourClient(), true, exported),
});

const ourLimiter = (limit: number, standardHeaders: boolean) => async () =>
  (await middleware()).rateLimit({ limit, windowMs: WINDOW_MS, standardHeaders });

const OK = { status: 200 };
const ANNOUNCED = { status: 200, proof: '\nratelimit: ' };
const REFUSED = { status: 429 };
const RETRIES = { headers: () => 'stormbrake-attempt: 2\r\n' };

export const MAIN_ROWS: readonly SteadyRow[] = [
  {
    id: 'traced',
    title: 'A GET of 17 bytes, with an SDK that records spans and metrics',
    count: 400,
    variants: tracedVariants(false),
    targets: [
      {
        claim: "Added, against the peer's",
        atMost: 0.4,
        share: (_, added) => added('stormbrake') / added(TRACED_PEER),
      },
      { claim: "Total, against the peer's", atMost: 0.5, share: (cpu) => cpu('stormbrake') / cpu(TRACED_PEER) },
    ],
  },
  {
    id: 'untraced',
    title: 'The same GET with no SDK',
    count: 400,
    variants: {
      'bare got': untraced(bareGot),
      'got + cockatiel': untraced(() => cockatielGot(true)),
      'got + cockatiel with no timeout': untraced(() => cockatielGot(false)),
      stormbrake: untraced(() => ourClient()),
    },
    targets: [{ claim: "Total, against bare got's", atMost: 1.1, share: (cpu) => cpu('stormbrake') / cpu('bare got') }],
  },
  {
    id: 'admit',
    title: '`rateLimit()` admits a request to an empty handler',
    count: 1600,
    variants: {
      'bare Express': serving(nothing, OK),
      'express-rate-limit': serving(() => expressRateLimit(PLENTY), ANNOUNCED),
      'rate-limiter-flexible, no fields': serving(() => rateLimiterFlexible(PLENTY), OK),
      stormbrake: serving(ourLimiter(PLENTY, true), ANNOUNCED),
      'stormbrake, no fields': serving(ourLimiter(PLENTY, false), OK),
    },
    targets: [
      {
        claim: "Added, against express-rate-limit's",
        atMost: 1 / 3,
        share: (_, added) => added('stormbrake') / added('express-rate-limit'),
      },
    ],
  },
  {
    id: 'refuse',
    title: '`rateLimit()` refuses a request. The floor is a handler that answers an empty 429',
    count: 1600,
    variants: {
      'bare Express': serving(nothing, REFUSED, (_req, res) => void res.status(429).end()),
      'express-rate-limit': serving(() => expressRateLimit(1), REFUSED),
      'rate-limiter-flexible': serving(() => rateLimiterFlexible(1), REFUSED),
      stormbrake: serving(ourLimiter(1, true), REFUSED),
    },
    targets: [
      {
        claim: "Added, against rate-limiter-flexible's",
        atMost: 0.5,
        share: (_, added) => added('stormbrake') / added('rate-limiter-flexible'),
      },
    ],
  },
  {
    id: 'guard',
    title: '`guard()` before an empty handler',
    count: 1600,
    variants: {
      'bare Express': serving(nothing, OK),
      // A pause of the machine would trip its default of 42 ms. The work for each request is the same.
      'overload-protection admits': serving(() => overloadProtection({ maxEventLoopDelay: 60_000 }), OK),
      'stormbrake admits': serving(async () => (await middleware()).guard(), OK),
      'overload-protection refuses': serving(
        async () => {
          const protect = await overloadProtection({ maxRssBytes: 1 });
          await new Promise((resolve) => setTimeout(resolve, 100)); // It refuses only once it has taken a sample.
          return protect;
        },
        { status: 503 },
      ),
      'stormbrake refuses': serving(async () => (await middleware()).guard({ retryRatio: { ceiling: 0 } }), {
        ...REFUSED,
        ...RETRIES,
      }),
    },
    targets: [
      {
        claim: "Share of bare Express's throughput lost",
        atMost: 0.1,
        share: (cpu) => 1 - cpu('bare Express') / cpu('stormbrake admits'),
      },
      {
        claim: 'A refusal, against an empty handler',
        atMost: 1,
        share: (cpu) => cpu('stormbrake refuses') / cpu('bare Express'),
      },
    ],
  },
];
