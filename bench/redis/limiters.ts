import type { Request, RequestHandler } from 'express';
import { Redis } from 'ioredis';

export const WINDOW_MS = 3_600_000;
export const FLOOR = 'bare Express';
export const PEER = 'rate-limiter-flexible, no fields';
export const OURS = 'stormbrake';

/** Makes limiters that share one connection to the server on `port`. `name` keeps their keys apart. */
type Maker = (port: number) => Promise<(name: string, limit: number) => RequestHandler[]>;

const key = (req: Request): string => req.headers['x-caller'] as string;
const connect = (port: number, enableAutoPipelining = false): Redis =>
  new Redis({ host: '127.0.0.1', port, enableAutoPipelining });

function flexible(pipelining: boolean): Maker {
  return async (port) => {
    const { RateLimiterRedis } = await import('rate-limiter-flexible');
    const storeClient = connect(port, pipelining);
    return (keyPrefix, points) => {
      const limiter = new RateLimiterRedis({ storeClient, keyPrefix, points, duration: WINDOW_MS / 1000 });
      const handler: RequestHandler = (req, res, next) => {
        limiter.consume(key(req)).then(
          () => next(),
          (refusal) => (refusal instanceof Error ? next(refusal) : res.status(429).send('Too Many Requests')),
        );
      };
      return [handler];
    };
  };
}

function ours(standardHeaders: boolean): Maker {
  return async (port) => {
    const { rateLimit } = await import('stormbrake/express');
    const { redisStore } = await import('stormbrake/redis');
    const redis = connect(port);
    return (name, limit) => {
      const store = redisStore(redis, { prefix: `${name}:` });
      // Refusing, so that a run which fell back to memory fails and cannot look fast.
      return [rateLimit({ limit, windowMs: WINDOW_MS, key, store, standardHeaders, whenStoreFails: 'refuse' })];
    };
  };
}

export const LIMITERS: Readonly<Record<string, Maker>> = {
  [FLOOR]: async () => () => [],
  [OURS]: ours(true),
  'stormbrake, no fields': ours(false),
  [PEER]: flexible(false),
  'the same, with enableAutoPipelining': flexible(true),
  async 'express-rate-limit + rate-limit-redis'(port) {
    const { rateLimit } = await import('express-rate-limit');
    const { RedisStore } = await import('rate-limit-redis');
    const redis = connect(port);
    const sendCommand = (command: string, ...args: string[]) => redis.call(command, ...args) as Promise<number>;
    return (prefix, limit) => {
      const store = new RedisStore({ prefix, sendCommand });
      const fields = { standardHeaders: 'draft-8', legacyHeaders: false } as const;
      return [rateLimit({ limit, windowMs: WINDOW_MS, keyGenerator: key, store, ...fields })];
    };
  },
};
