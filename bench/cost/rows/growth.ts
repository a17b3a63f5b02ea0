import { Agent, IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Request, RequestHandler } from 'express';
import type { ExtendOptions, Got } from 'got';
import type { SizedRow, Variant, Work } from '../row.js';
import { bareGot, ourClient } from './clients.js';
import { expressRateLimit, middleware, rateLimiterFlexible, WINDOW_MS } from './servers.js';

const LANES = 8;
const PATIENT = { deadlineMs: 120_000, attemptTimeoutMs: 120_000, connectTimeoutMs: 120_000 };
const nextTurn = () => new Promise(setImmediate);
const many = <Item>(length: number, make: (index: number) => Item): Item[] => Array.from({ length }, (_, i) => make(i));

function queued(create: () => Promise<(url: string, signal: AbortSignal) => Promise<unknown>>, abort = false): Variant {
  return {
    async start(origin: string) {
      const get = await create();
      return async (count, weigh) => {
        const controllers = many(count, () => new AbortController());
        const calls = controllers.map(({ signal }) => get(`${origin}/plain`, signal));
        await nextTurn();
        weigh();
        // From the middle outwards, which is the worst order for a queue that is an array.
        if (abort) for (const index of controllers.keys()) controllers[(index + count / 2) % count]?.abort();
        await (abort ? Promise.allSettled(calls) : Promise.all(calls));
      };
    },
  };
}

async function ourQueue() {
  const client = await ourClient({ ...PATIENT, maxConcurrent: LANES });
  return (url: string, signal: AbortSignal) => client(url, { signal });
}

/** Every first attempt fails. They are weighed as the last one does, and most calls must then succeed. */
function outage(create: () => Promise<Got>, options: ExtendOptions): Variant {
  return {
    async start(origin: string) {
      const client = (await create()).extend(options, {
        agent: { http: new Agent({ keepAlive: true, maxSockets: LANES }) },
      });
      return async (count, weigh) => {
        let failures = 0;
        const afterResponse: NonNullable<ExtendOptions['hooks']>['afterResponse'] = [
          (response) => {
            if (response.statusCode === 503 && ++failures === count) weigh();
            return response;
          },
        ];
        const watched = client.extend({ hooks: { afterResponse } });
        await Promise.all(many(count, (index) => watched(`${origin}/fail-once/${process.pid}-${index}`)));
      };
    },
  };
}

/** Requests are made in the process, with no socket: a million over HTTP would mostly time HTTP. */
function callers(create: () => Promise<RequestHandler>): Variant {
  return {
    async start(): Promise<Work> {
      const app = (await import('express')).default();
      const limiter = await create();
      return async (count, weigh) => {
        for (let index = 0; index < count; index++) {
          const remoteAddress = `10.${index >> 16}.${(index >> 8) & 255}.${index & 255}`;
          const req = Object.assign(new IncomingMessage({ remoteAddress } as Socket), { app, ip: remoteAddress });
          await new Promise((resolve, reject) =>
            limiter(
              req as unknown as Request,
              Object.assign(Object.setPrototypeOf(new ServerResponse(req), app.response), { locals: {} }),
              (error?: unknown) => (error ? reject(error) : resolve(0)),
            ),
          );
        }
        weigh();
      };
    },
  };
}

const ourLimiter = (maxKeys?: number) => async () => {
  const { rateLimit, memoryStore } = await middleware();
  return rateLimit({ limit: 10, windowMs: WINDOW_MS, store: memoryStore({ maxKeys }) });
};

function importing(name: string, loaded?: string): Variant {
  return {
    async start(): Promise<Work> {
      if (loaded) await import(loaded);
      return async (_count, weigh) => {
        await import(name);
        weigh();
      };
    },
  };
}

function creating(load: () => Promise<() => unknown>): Variant {
  return {
    async start(): Promise<Work> {
      const create = await load();
      const kept: unknown[] = [];
      return async (count, weigh) => {
        kept.push(many(count, create));
        weigh();
      };
    },
  };
}

export const GROWTH_ROWS: readonly SizedRow[] = [
  {
    id: 'queued',
    title: 'Calls made all at once, eight of which may be in flight',
    sizes: [1000, 10_000],
    variants: {
      "got + cockatiel's bulkhead": queued(async () => {
        const [got, bulkhead] = [await bareGot(), (await import('cockatiel')).bulkhead(LANES, Infinity)];
        return (url, signal) => bulkhead.execute(() => got(url, { signal }), signal);
      }),
      stormbrake: queued(ourQueue),
      'stormbrake, all aborted': queued(ourQueue, true),
    },
  },
  {
    id: 'parked',
    title: 'Calls made all at once that each fail once. got sleeps and retries; stormbrake parks them behind a probe',
    sizes: [1000, 10_000],
    variants: {
      'bare got': outage(bareGot, {}),
      stormbrake: outage(() => ourClient({ ...PATIENT, pacing: false }), { context: { priority: 'bulk' } }),
    },
  },
  {
    id: 'keys',
    title: 'A limiter is given one request from each of many addresses, with no HTTP',
    sizes: [50_000, 1_000_000],
    variants: {
      'no limiter': callers(async () => (_req, _res, next) => next()),
      'express-rate-limit': callers(() => expressRateLimit(10)),
      'rate-limiter-flexible, no fields': callers(() => rateLimiterFlexible(10)),
      'stormbrake, keeping every key': callers(ourLimiter(1_000_000)),
      'stormbrake, default maxKeys': callers(ourLimiter()),
    },
  },
  {
    id: 'clients',
    title: 'Clients are created and kept',
    sizes: [1000, 10_000],
    variants: {
      'got.extend()': creating(() => bareGot().then((got) => () => got.extend({}))),
      'createClient()': creating(() =>
        import('stormbrake').then(
          ({ createClient }) =>
            () =>
              createClient(),
        ),
      ),
    },
  },
  {
    id: 'import',
    title: 'The first import in a process',
    sizes: [1],
    variants: {
      got: importing('got'),
      'cockatiel, after got': importing('cockatiel', 'got'),
      'stormbrake, after got': importing('stormbrake', 'got'),
      express: importing('express'),
      'express-rate-limit, after express': importing('express-rate-limit', 'express'),
      'rate-limiter-flexible, after express': importing('rate-limiter-flexible', 'express'),
      'stormbrake/express, after express': importing('stormbrake/express', 'express'),
    },
  },
];
