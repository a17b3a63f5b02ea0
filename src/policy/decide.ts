import { type Backoff, backoffMs, hintedWaitMs } from './backoff.js';
import type { Report } from './pacing/answer.js';
import type { AttemptClass, StopReason } from './vocabulary.js';

/** How an attempt ended, with nothing of HTTP left in it. */
export interface Outcome {
  readonly class: AttemptClass;
  readonly hintMs?: number | undefined;
  readonly report?: Report | undefined;
  /** The server said "do not retry". */
  readonly vetoed?: boolean;
  /** The server turned the request away before any handler ran. */
  readonly refused?: boolean;
  /** The server is still running an earlier attempt of this same write. */
  readonly stillRunning?: boolean;
  /** The application asked for the request to be sent again, changed, as after a token refresh. */
  readonly resend?: boolean;
  /** Why this request must not be sent again, whatever the failure. */
  readonly barred?: 'terminal' | 'unsafe-write' | 'body-not-replayable' | 'attempts' | undefined;
}

export interface RetryRules {
  /** Undefined leaves the defaults, which allow more attempts while waiting for a quota. */
  readonly maxAttempts: number | undefined;
  /** Retries are off, but the application may still send the request again once, as after a token refresh. */
  readonly oneResend?: boolean;
  readonly backoff: Backoff;
  readonly maxHintMs: number;
}

/** The call so far, the attempt that has just ended included. */
export interface Progress {
  readonly attempts: number;
  /** Attempts that did not merely have to wait their turn. */
  readonly faults: number;
  readonly previousBackoffMs: number;
  /** The longest wait that still leaves the next attempt useful time. */
  readonly roomMs: number;
  /** The share of the usual backoff and jitter that the wait needs. @default 1 */
  readonly spread?: number;
}

export type Retry = { kind: 'retry'; delayMs: number; source: 'backoff' | 'server'; backoffMs: number };
export type Stop = { kind: 'stop'; reason: StopReason };
export type Decision = { kind: 'done' } | Retry | Stop;

const DEFAULT_MAX_FAULTS = 4;
const DEFAULT_MAX_ATTEMPTS = 10;
const UNHINTED_THROTTLE_BASE_MS = 1000;
const DONE: Decision = { kind: 'done' };

export const stop = (reason: StopReason): Stop => ({ kind: 'stop', reason });

/** The server dealt with the request, whether or not the caller likes its answer. */
export const isGood = (outcome: Outcome): boolean => outcome.class === 'success' || outcome.class === 'terminal';

/** The server is well, and has only asked this call to wait its turn. */
export const isWaitingTurn = (outcome: Outcome): boolean =>
  outcome.class === 'throttled' || outcome.stillRunning === true;

/** The next attempt is the call's last, and not merely its second. */
export const isNearlySpent = (
  { faults }: Pick<Progress, 'faults'>,
  { maxAttempts = DEFAULT_MAX_FAULTS }: RetryRules,
): boolean => faults > 1 && faults === maxAttempts - 1;

/** What the call alone implies. The budget and the route's health, which calls share, are asked afterwards. */
export function decide(outcome: Outcome, progress: Progress, rules: RetryRules, random: () => number): Decision {
  const reason = outcome.resend ? outcome.barred : refusalToRetry(outcome);
  if (outcome.class === 'success' && !outcome.resend) return DONE;
  if (reason) return stop(reason);

  const { attempts, faults, previousBackoffMs, roomMs, spread = 1 } = progress;
  const maxAttempts = outcome.resend && rules.oneResend ? 2 : rules.maxAttempts;
  if (attempts >= (maxAttempts ?? DEFAULT_MAX_ATTEMPTS) || faults >= (maxAttempts ?? DEFAULT_MAX_FAULTS)) {
    return stop('attempts');
  }
  if (roomMs <= 0) return stop('deadline');
  if (outcome.resend) return { kind: 'retry', delayMs: 0, source: 'backoff', backoffMs: previousBackoffMs };

  const { hintMs = 0 } = outcome;
  // A quota that names no time is rarely back within tens of milliseconds.
  const slowly = outcome.class === 'throttled' && outcome.hintMs === undefined;
  const backoff = slowly
    ? { ...rules.backoff, baseMs: Math.max(rules.backoff.baseMs, UNHINTED_THROTTLE_BASE_MS) }
    : rules.backoff;
  const ownMs = backoffMs(backoff, attempts, previousBackoffMs, random());
  // Where the gate does the backing off, a call that came back later each time would always find the quota gone.
  const leastMs = hintMs > 0 ? 0 : Math.min(ownMs, backoff.baseMs);
  const addedMs = spread < 1 ? leastMs + (ownMs - leastMs) * spread : ownMs;
  const delayMs = hintMs > 0 ? hintedWaitMs(hintMs, addedMs, roomMs, spread * random()) : addedMs;
  if (delayMs >= roomMs || hintMs > rules.maxHintMs) return stop('deadline');
  return { kind: 'retry', delayMs, source: hintMs > 0 ? 'server' : 'backoff', backoffMs: ownMs };
}

function refusalToRetry(outcome: Outcome): StopReason | undefined {
  if (outcome.class === 'aborted' || outcome.class === 'terminal') return outcome.class;
  if (outcome.vetoed && outcome.barred !== 'terminal') return 'server-said-no';
  return outcome.barred;
}
