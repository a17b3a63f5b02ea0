import { createRequire } from 'node:module';
import type { RequestHandler } from 'express';
import type { Load, Variant } from '../row.js';

export type Mount = () => Promise<RequestHandler | RequestHandler[]>;

export const middleware = () => import('stormbrake/express');
export const nothing: Mount = async () => [];

const emptyHandler: RequestHandler = (_req, res) => void res.end();

/** A variant that is an Express app with one route. */
export function serving(mount: Mount, load: Load, handler = emptyHandler): Variant {
  return {
    load,
    async start() {
      const before = [await mount()].flat();
      const app = (await import('express')).default();
      for (const each of before) app.use(each);
      return app[load.method === 'POST' ? 'post' : 'get']('/items', handler);
    },
  };
}

export const WINDOW_MS = 3_600_000;
export const PLENTY = 1e9;

/** With the current standard fields in place of the legacy ones, as its README sets it up. */
export async function expressRateLimit(limit: number): Promise<RequestHandler> {
  const { rateLimit } = await import('express-rate-limit');
  return rateLimit({ limit, windowMs: WINDOW_MS, standardHeaders: 'draft-8', legacyHeaders: false });
}

/** It has no middleware of its own. This is the least that one can be: it sends no RateLimit field or Retry-After. */
export async function rateLimiterFlexible(points: number): Promise<RequestHandler> {
  const { RateLimiterMemory } = await import('rate-limiter-flexible');
  const limiter = new RateLimiterMemory({ points, duration: WINDOW_MS / 1000 });
  return (req, res, next) => {
    limiter.consume(req.ip as string).then(
      () => next(),
      () => res.status(429).send('Too Many Requests'),
    );
  };
}

export async function overloadProtection(options: object): Promise<RequestHandler> {
  return createRequire(import.meta.url)('overload-protection')('express', options);
}
