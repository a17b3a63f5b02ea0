// The policies that open cockatiel's README, around got with its own retries off.
import {
  ConsecutiveBreaker,
  circuitBreaker,
  ExponentialBackoff,
  handleAll,
  type IPolicy,
  retry,
  wrap,
} from 'cockatiel';
import type { ClientFactory } from './client.js';
import { singleAttempt } from './got.js';

const retryPolicy = () => retry(handleAll, { maxAttempts: 3, backoff: new ExponentialBackoff() });
const breakerPolicy = () => circuitBreaker(handleAll, { halfOpenAfter: 10_000, breaker: new ConsecutiveBreaker(5) });

const under =
  (makePolicy: () => IPolicy): ClientFactory =>
  (setup) => {
    const policy = makePolicy();
    const attempt = singleAttempt(setup);
    return (order) => policy.execute(() => attempt(order), order.signal);
  };

export const retryWithBreaker = under(() => wrap(retryPolicy(), breakerPolicy()));
export const retryAlone = under(retryPolicy);
