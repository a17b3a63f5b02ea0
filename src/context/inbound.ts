import { AsyncLocalStorage } from 'node:async_hooks';
import type { Priority } from '../policy/vocabulary.js';

/** The request being served, as the outbound calls made for it see it. guard() writes it; the client reads it. */
export interface Inbound {
  readonly priority: Priority;
  /** When the caller stops waiting, on the `performance.now()` clock; Infinity if it did not say. */
  readonly deadlineAtMs: number;
  /** The request repeats one that met a fault, so some layer above is already retrying. */
  readonly servingRetry: boolean;
  /** True once the handler has answered. Work that outlives the response inherits nothing. */
  readonly answered: boolean;
  /** Set by the client when a call gave up on a failure that was not terminal. */
  gaveUp: boolean;
}

const storage = new AsyncLocalStorage<Inbound | undefined>();

export function serving<Result>(inbound: Inbound, handle: () => Result): Result {
  return storage.run(inbound, handle);
}

export function currentInbound(): Inbound | undefined {
  const inbound = storage.getStore();
  return inbound?.answered ? undefined : inbound;
}

/**
 * Runs `work` apart from the request being served: its calls inherit no deadline or priority, may retry, and do not
 * mark the response "do not retry". Use it for work that other requests share, such as a token refresh.
 */
export function detach<Result>(work: () => Result): Result {
  return storage.run(undefined, work);
}
