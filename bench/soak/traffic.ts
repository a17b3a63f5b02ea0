import { setMaxListeners } from 'node:events';
import { finished } from 'node:stream/promises';
import got from 'got';
import { below, chance, oneOf, weighted } from './chance.js';
import { accounted, type CallOptions, SLOTS, soakClient } from './clients.js';
import { dealt, garbage } from './faults.js';

const CLAIMS = [
  ...['attempt', 'after', 'deadline-ms', 'priority', 'caller', 'call'].map((name) => `stormbrake-${name}`),
  ...['idempotency-key', 'traceparent', 'baggage', 'amz-sdk-request', 'x-envoy-attempt-count', 'x-tenant'],
];

const pickKind = weighted({
  read: 30,
  write: 15,
  repeat: 3,
  relay: 10,
  direct: 20,
  rated: 4,
  stream: 5,
  origin: 3,
  stranger: 10,
});

export type Traffic = ReturnType<typeof createTraffic>;

export function createTraffic(service: string, provider: string) {
  const named = (name: string): string => provider.replace('127.0.0.1', `${name}.test`);
  const client = soakClient({
    caller: 'soak',
    destinations: { [service]: { maxConcurrent: SLOTS }, [named('rated')]: { rate: { limit: 5, windowMs: 50 } } },
  });
  // One signal for the whole run, as a server's shutdown signal is: listeners left on it would pile up.
  const lifetime = new AbortController().signal;
  setMaxListeners(100, lifetime);
  const stranger = got.extend({ retry: { limit: 0 }, timeout: { request: 500 } });
  let serial = 0;

  function options(headers: Record<string, string>): CallOptions {
    const context = { priority: oneOf(['critical', 'bulk', ...Array(8).fill('interactive')]) };
    if (!chance(0.04)) return { headers, context, signal: chance(0.05) ? lifetime : undefined };
    dealt.add('abort');
    const controller = new AbortController();
    setTimeout(() => controller.abort(), below(60));
    return { headers, context, signal: controller.signal };
  }

  // One tenant is busy enough to be refused, and the rest never come back.
  const toService = () =>
    options(chance(0.1) ? { 'x-tenant': 'busy', 'x-api-key': 'busy' } : { 'x-tenant': `once-${serial++}` });
  const toProvider = () => options({ authorization: `Bearer ${chance(0.5) ? below(200) : `once-${serial++}`}` });

  const KINDS = {
    read: () => client(`${service}/items/${serial++}`, toService()),
    write: () => client.post(`${service}/orders`, { ...toService(), json: { checked: true } }),
    repeat: () => {
      const headers = { 'idempotency-key': `repeated-${below(50)}`, 'x-tenant': `once-${serial++}` };
      return client.post(`${service}/orders`, { ...options(headers), json: { version: below(2) } });
    },
    relay: () => client(`${service}/relay`, toService()),
    direct: () =>
      client(`${provider}/${chance(0.5) ? 'orders' : (serial++).toString(26).replace(/\d/g, 'z')}`, toProvider()),
    rated: () => client(`${named('rated')}/`, options({ authorization: `Bearer ${Math.floor(serial / 200)}` })),
    stream: () => {
      // Once its headers have come, a stream is the application's to end.
      const stream = client.stream(`${provider}/export`, toProvider());
      const impatient = setTimeout(() => stream.destroy(new Error('Given up')), chance(0.05) ? below(20) : 1000);
      return finished(stream.resume()).finally(() => {
        clearTimeout(impatient);
        // got keeps a finished stream's listener on its signal until the stream is destroyed.
        stream.destroy();
      });
    },
    origin: () => client(named(`host-${serial++}`), options({ connection: 'close' })),
  };

  /** A caller that does not use stormbrake, and says anything. */
  function strange(): Promise<unknown> {
    dealt.add('garbage claims');
    const own = {
      'stormbrake-caller': `caller-${serial++}`,
      'x-tenant': `once-${serial}`,
      'x-group': `group-${serial}`,
    };
    const headers = { ...own, ...garbage(CLAIMS) };
    return chance(0.7)
      ? stranger(`${service}/items/1`, { headers })
      : stranger.post(`${service}/orders`, { headers, json: {} });
  }

  const ignore = (): void => {};
  return {
    /** Never rejects. */
    one: (kind = pickKind()): Promise<unknown> =>
      (kind === 'stranger' ? strange() : accounted(KINDS[kind])).catch(ignore),
    gatherDirectly: (): Promise<unknown> =>
      stranger(`${service}/gather`, { headers: { 'x-tenant': `once-${serial++}` } }).catch(ignore),
    gather: (): Promise<unknown> =>
      accounted(() => client(`${service}/gather`, { headers: { 'x-tenant': `once-${serial++}` } })).catch(ignore),
  };
}
