import got, { type ExtendOptions } from 'got';
import type { ClientFactory } from './client.js';

const gotWith =
  (options: Pick<ExtendOptions, 'retry'>): ClientFactory =>
  ({ timers }) => {
    const client = got.extend({ ...options, timeout: { request: timers?.attemptMs } });
    return async ({ url, method, headers, body, signal }) =>
      (await client(url, { method, headers, body, signal })).body;
  };

export const stockGot = gotWith({});
export const singleAttempt = gotWith({ retry: { limit: 0 } });
