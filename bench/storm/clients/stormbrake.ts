import { createClient } from 'stormbrake';
import type { ClientFactory } from './client.js';

export const stormbrake: ClientFactory = ({ timers, writes }) => {
  const client = createClient({
    ...(timers && { attemptTimeoutMs: timers.attemptMs, deadlineMs: timers.deadlineMs }),
    ...(writes && { retryWrites: true }),
  });
  // The signal is not passed on: keeping the deadline is this client's job.
  return async ({ url, method, headers, body, priority, deadlineMs }) => {
    const context = { ...(priority && { priority }), ...(deadlineMs && { deadlineMs }) };
    return (await client(url, { method, headers, body, context })).body;
  };
};
