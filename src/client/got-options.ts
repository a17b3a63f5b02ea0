import { inspect, isDeepStrictEqual } from 'node:util';
import got, { type InitHook, type Options, type RetryOptions } from 'got';
import { OptionError } from '../config/schema.js';

// How got's own `retry` and `timeout` options bear on a call. One that the user has set is honoured, or refused by name.

const STOCK = got.defaults.options.retry;
const LIMIT_IS_SET = Symbol('retry.limit is set');

/** got's default limit of 2 must not cap our own, yet a user's `limit: 2` must. Only the raw options tell them apart. */
export const noteRetryOptions: InitHook = (raw, options) => {
  if (!raw.retry) return;
  checkRetryOptions(raw.retry);
  if (raw.retry.limit !== undefined) (options.context as Record<symbol, boolean>)[LIMIT_IS_SET] = true;
};

/** `ours` is the calculateDelay that an earlier page of a pagination has left in the options. */
export function checkRetryOptions({ calculateDelay, noise, limit }: Partial<RetryOptions>, ours?: unknown): void {
  if (calculateDelay !== undefined && calculateDelay !== STOCK.calculateDelay && calculateDelay !== ours) {
    refuse(
      'calculateDelay',
      calculateDelay,
      'left out: stormbrake chooses the waits. Use its backoff and classify options',
    );
  }
  if (noise !== undefined && noise !== STOCK.noise) {
    refuse('noise', noise, 'left out: stormbrake jitters every wait. Use its backoff.jitter option');
  }
  if (limit !== undefined && !(limit >= 0)) refuse('limit', limit, 'a number of at least 0');
}

function refuse(name: string, value: unknown, allowed: string): never {
  throw new OptionError(`stormbrake: got's option "retry.${name}" is ${inspect(value)}, but it must be ${allowed}.`);
}

/** The ceiling on attempts that the user set through `retry.limit`. */
export function attemptsByLimit({ retry, context }: Options): number | undefined {
  const isSet = retry.limit !== STOCK.limit || LIMIT_IS_SET in context;
  return isSet && retry.limit !== undefined ? Math.floor(retry.limit) + 1 : undefined;
}

/** Whether `value` is in one of got's retry lists; undefined if the user has left that list alone. */
export function listed<Key extends 'methods' | 'statusCodes' | 'errorCodes'>(
  { retry }: Options,
  key: Key,
  value: RetryOptions[Key][number],
): boolean | undefined {
  const list: readonly unknown[] | undefined = retry[key];
  return list === undefined || isDeepStrictEqual(list, STOCK[key]) ? undefined : list.includes(value);
}

/** got's own limit on an attempt, which replaces our attempt timer. Infinity if it limits only a later phase. */
export function explicitAttemptMs({ timeout }: Options): number | undefined {
  const { request, response, socket, read, send } = timeout;
  return request ?? response ?? socket ?? ((read ?? send) === undefined ? undefined : Infinity);
}

export function hasExplicitConnectTimeout({ timeout }: Options): boolean {
  return (timeout.connect ?? timeout.lookup ?? timeout.secureConnect) !== undefined;
}
