import type { Got } from 'got';
import type { ClientOptions } from 'stormbrake';
import { inParallel } from '../../loopback.js';
import type { Variant } from '../row.js';

const CONCURRENCY = 8;

export const bareGot = async (): Promise<Got> => (await import('got')).default;

export const ourClient = async (options?: ClientOptions): Promise<Got> =>
  (await import('stormbrake')).createClient(options);

/** Retry and a breaker, as cockatiel's README opens; `timed` adds what it takes to have a deadline, as ours has. */
export async function cockatielGot(timed: boolean): Promise<(url: string) => Promise<unknown>> {
  const cockatiel = await import('cockatiel');
  const { handleAll } = cockatiel;
  const got = (await bareGot()).extend({ retry: { limit: 0 } });
  const retry = cockatiel.retry(handleAll, { maxAttempts: 3, backoff: new cockatiel.ExponentialBackoff() });
  const breaker = new cockatiel.ConsecutiveBreaker(5);
  const policy = cockatiel.wrap(retry, cockatiel.circuitBreaker(handleAll, { halfOpenAfter: 10_000, breaker }));
  if (!timed) return (url) => policy.execute(() => got(url));
  const deadline = cockatiel.timeout(30_000, { strategy: cockatiel.TimeoutStrategy.Cooperative, abortOnReturn: false });
  const whole = cockatiel.wrap(deadline, policy);
  return (url) => whole.execute(({ signal }) => got(url, { signal }));
}

/** A variant that makes one call for each unit of work, eight at a time. */
export function calling<Client>(
  create: (origin: string) => Promise<Client>,
  call: (client: Client, origin: string, serial: number) => Promise<unknown>,
): Variant {
  return {
    async start(origin: string) {
      const client = await create(origin);
      let serial = 0;
      return (count) => inParallel(count, CONCURRENCY, () => call(client, origin, serial++));
    },
  };
}
