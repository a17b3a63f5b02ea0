import type { DestinationSettings } from '../config/destination-settings.js';
import type { Shared } from '../policy/destination.js';
import type { TakeToken } from '../policy/pacing/shared-drain.js';
import { periodOf, type Rate } from '../policy/pacing/stated-rate.js';
import { drainRate } from '../stores/drain-rate.js';
import type { Store } from '../stores/store.js';

const BURST_SHARE = 0.05;

/** The parts of a destination that every process on `store` has in common. */
export function sharedState(store: Store, name: string, { budget, rate }: DestinationSettings): Shared {
  return { budget: budget ? store.budget(name, budget) : undefined, rate: rate && sharedRate(store, name, rate) };
}

function sharedRate(store: Store, name: string, rate: Rate): (partition: string) => TakeToken {
  // A small burst, and a refill that leaves room for it, so that no window of the provider's sees more than the limit.
  const burst = Math.ceil(rate.limit * BURST_SHARE);
  const bucket = drainRate(store, (burst * periodOf(rate)) / (rate.limit + 1 - burst));
  return (partition) => async (answer) => {
    const { allowed, resetMs } = await bucket.take(`${name} ${partition}`, 1, burst);
    answer(allowed ? 0 : Math.max(1, resetMs));
  };
}
