import type { AttemptClass, StopReason } from '../policy/vocabulary.js';

/** What stormbrake adds to got's own error. */
export interface CallFailure {
  /** Why the call stopped. */
  readonly reason: StopReason;
  /** Attempts made, counting the first; 0 if nothing was sent. */
  readonly attempts: number;
  /** The class of the last attempt, if there was one. */
  readonly class: AttemptClass | undefined;
  /** The wait that the server last asked for, if any. */
  readonly retryAfterMs: number | undefined;
  /** False only when it is certain that no handler ran for this call. */
  readonly mayHaveRun: boolean;
}

// A registered symbol, so that an error is still recognised when two copies of the package are installed.
const BRAND = Symbol.for('stormbrake.call-failure');

export function markCallFailure<Failed extends object>(error: Failed, failure: CallFailure): Failed & CallFailure {
  return Object.assign(Object.defineProperty(error, BRAND, { value: true, configurable: true }), failure);
}

export function isCallFailure(error: unknown): error is Error & CallFailure {
  return typeof error === 'object' && error !== null && BRAND in error;
}
