import got, { type ExtendOptions } from 'got';
import type { ClientFactory } from './client.js';

const gotWith =
  (options: Pick<ExtendOptions, 'retry'>): ClientFactory =>
  ({ timers }) => {
    const client = got.extend({ ...options, timeout: { request: timers?.attemptMs } });
    return async ({ url, method, headers, body, signal }) =>
      (await client(url, { method, headers, body, signal })).body;
  };

// got gives up on a Retry-After that is longer than `timeout.request`. With no timeout it obeys any, as it must here.
export const stockGot = gotWith({ retry: { maxRetryAfter: Infinity } });
export const singleAttempt = gotWith({ retry: { limit: 0 } });
