import * as v from 'valibot';
import { milliseconds, OptionError, options, resolveOptions, wholeNumber } from '../config/schema.js';
import { digest } from '../stores/digest.js';
import { sharedBudget } from '../stores/shared-budget.js';
import type { Store } from '../stores/store.js';
import { isRedisClient, type RedisClient } from './client.js';
import { syncLedger } from './ledger.js';
import { redisLimiter } from './limiter.js';
import { Link } from './link.js';
import { redisRecords } from './records.js';

export type { RedisClient, Store };

export interface RedisStoreOptions {
  /** Begins every key. Services that must not share counts or records need different ones. @default 'stormbrake:' */
  readonly prefix?: string;
  /** The longest that a request waits for the store. @default 500 */
  readonly timeoutMs?: number;
  /** How long the `concurrency` slots of a process that has died stay taken. @default 10_000 */
  readonly slotLeaseMs?: number;
}

const PREFIX = 'text of up to 200 characters';

const schema = options({
  prefix: v.optional(v.pipe(v.string(PREFIX), v.maxLength(200, PREFIX)), 'stormbrake:'),
  timeoutMs: v.optional(milliseconds(5, 60_000), 500),
  slotLeaseMs: v.optional(wholeNumber(100, 3_600_000), 10_000),
});

/** State that every process on the same Redis, Valkey or cluster shares. Connecting and closing `client` is yours. */
export function redisStore(client: RedisClient, input: RedisStoreOptions = {}): Store {
  if (!isRedisClient(client)) {
    // Not shown: a URL or a client's options may hold a password.
    const found = (client as unknown) instanceof Promise ? 'a promise' : `a value of type ${typeof client}`;
    throw new OptionError(
      `redisStore(): the first argument is ${found}, but it must be an ioredis or node-redis client.`,
    );
  }
  const { prefix, timeoutMs, slotLeaseMs } = resolveOptions('redisStore()', schema, input);
  const link = new Link(client, timeoutMs);
  return {
    limiter: (quota) => redisLimiter(link, prefix, quota, slotLeaseMs),
    records: (rules) => redisRecords(link, prefix, rules),
    budget(name, rules) {
      const key = `${prefix}budget:v1:${digest(name)}`;
      return sharedBudget(rules, (report) => syncLedger(link, key, rules, report));
    },
  };
}
