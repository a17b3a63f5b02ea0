import { type CallFailure, isCallFailure, markCallFailure } from '../context/call-failure.js';
import type { StopReason } from '../policy/vocabulary.js';
import { redactError, rewriteMessage } from './redact-error.js';

const WHY: Record<Exclude<StopReason, 'terminal' | 'aborted'>, string> = {
  'server-said-no': 'the server said not to retry',
  'unsafe-write': 'the write may have run, and sending it again could run it twice; see retryWrites',
  'body-not-replayable': 'the body cannot be sent again; use a string, a Buffer or FormData',
  attempts: 'no attempts are left; see maxAttempts',
  deadline: 'no time is left; see deadlineMs',
  'serving-a-retry': 'the request being served is itself a retry',
  'route-down': 'the route is failing and did not recover in time',
  budget: 'the retry budget for this destination is spent',
  'queue-full': 'too many calls are already waiting for this destination',
  shutdown: 'the client is shutting down',
};

/**
 * Makes got's error the call's: safe to log, marked with the facts, and saying why the call gave up.
 * `longestWaitMs` is the longest wait that the call could still have begun.
 */
export function finishError(error: unknown, facts: CallFailure, longestWaitMs = 0, firstError?: Error): void {
  if (typeof error !== 'object' || error === null) return;
  redactError(error);
  if (isCallFailure(error)) {
    // A hook let a nested call's error through. It keeps its own story, but must not say that this call did not run.
    if (facts.mayHaveRun) Object.assign(error, { mayHaveRun: true });
    return;
  }
  markCallFailure(error, facts);
  if (firstError) {
    redactError(firstError);
    Object.defineProperty(error, 'firstError', { value: firstError, configurable: true });
  }

  const { reason, attempts, retryAfterMs } = facts;
  if (reason === 'terminal' || reason === 'aborted') return;
  let why = WHY[reason];
  if (reason === 'deadline' && (retryAfterMs || !('timer' in error))) {
    const roomMs = Math.max(0, Math.round(longestWaitMs));
    const asked = retryAfterMs && retryAfterMs >= roomMs && `the server asked for a ${retryAfterMs} ms wait`;
    why = `${asked || 'the next wait is too long'}, and the call may wait ${roomMs} ms; see deadlineMs`;
    Object.assign(error, { timer: 'wait' });
  }
  const stopped = `stopped after ${attempts} ${attempts === 1 ? 'attempt' : 'attempts'}`;
  rewriteMessage(error as Error, `${(error as Error).message} (${stopped}: ${why})`);
}
