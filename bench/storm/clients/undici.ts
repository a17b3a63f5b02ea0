import { Agent, RetryAgent, request } from 'undici';
import type { ClientFactory } from './client.js';

export const retryAgent: ClientFactory = ({ timers }) => {
  const dispatcher = new RetryAgent(new Agent({ headersTimeout: timers?.attemptMs, bodyTimeout: timers?.attemptMs }));
  return async ({ url, method, headers, body, signal }) => {
    const response = await request(url, { dispatcher, method, headers, body, signal });
    const text = await response.body.text();
    if (response.statusCode >= 300) throw new Error(`Status ${response.statusCode}`);
    return text;
  };
};
