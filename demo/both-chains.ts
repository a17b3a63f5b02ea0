import { setMaxListeners } from 'node:events';
import { Chain } from './chain.js';
import { driveLoad } from './load.js';
import { perVariant, type Role, VARIANTS, type Variant } from './topology.js';

export interface BothChains {
  readonly chains: Record<Variant, Chain>;
  readonly urls: Record<Variant, Record<Role, string>>;
  /** Aborts when the program is stopped, or a service ends unasked. */
  readonly signal: AbortSignal;
}

/** Starts and warms both chains for `use`. When this settles, nothing is running and each recording is complete. */
export async function withBothChains<Result>(
  stopping: AbortSignal,
  use: (both: BothChains) => Promise<Result>,
): Promise<Result> {
  const chains = perVariant((variant) => new Chain(variant));
  const finished = new AbortController();
  const signal = AbortSignal.any([stopping, finished.signal, chains.stock.crashed, chains.stormbrake.crashed]);
  setMaxListeners(0, signal);
  const stop = (): Promise<unknown> => Promise.all(VARIANTS.map((variant) => chains[variant].stop()));
  signal.addEventListener('abort', stop);

  try {
    const urls = await forBoth((variant) => chains[variant].start());
    // Unmeasured, so that compiling and connecting are charged to neither side.
    await forBoth((variant) => driveLoad(urls[variant].web, { perSecond: 10, durationMs: 1_000, signal }));
    return await use({ chains, urls, signal });
  } catch (error) {
    throw signal.reason ?? error;
  } finally {
    finished.abort();
    await stop();
  }
}

export async function forBoth<Value>(task: (variant: Variant) => Promise<Value>): Promise<Record<Variant, Value>> {
  const [stock, stormbrake] = await Promise.all([task('stock'), task('stormbrake')]);
  return { stock, stormbrake };
}
