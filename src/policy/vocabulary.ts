// The words that errors, spans, metrics and tests share. Each list is closed, which keeps label sets bounded.

/** Highest first. */
export const PRIORITIES = ['critical', 'interactive', 'bulk'] as const;
export type Priority = (typeof PRIORITIES)[number];

export const MODES = ['enforce', 'shadow'] as const;
export type Mode = (typeof MODES)[number];

export const ATTEMPT_CLASSES = [
  'success',
  'terminal',
  'throttled',
  'overloaded',
  'transient',
  'timeout',
  'network',
  'aborted',
] as const;
export type AttemptClass = (typeof ATTEMPT_CLASSES)[number];

/** In order of precedence: a call stops with the first that applies. */
export const STOP_REASONS = [
  'aborted',
  'terminal',
  'server-said-no',
  'unsafe-write',
  'body-not-replayable',
  'attempts',
  'deadline',
  'serving-a-retry',
  'route-down',
  'budget',
  'queue-full',
  'shutdown',
] as const;
export type StopReason = (typeof STOP_REASONS)[number];

export const REFUSAL_REASONS = ['quota', 'retry-ratio', 'overload', 'expired'] as const;
export type RefusalReason = (typeof REFUSAL_REASONS)[number];

export const ADMISSIONS = ['admitted', 'refused', 'would-refuse'] as const;
export type Admission = (typeof ADMISSIONS)[number];

/** Who chose a wait: our backoff, the server's hint, the pacing gate, or a parked route. */
export const WAIT_SOURCES = ['backoff', 'server', 'pacing', 'recovery'] as const;
export type WaitSource = (typeof WAIT_SOURCES)[number];

/** Why the pacing gate held a request: a limit that the user stated, or one that the provider reported or showed. */
export const PACING_CAUSES = ['max-concurrent', 'rate', 'reported', 'learned', 'slow-start'] as const;
export type PacingCause = (typeof PACING_CAUSES)[number];

export type HintSource = 'seconds' | 'http-date' | 'milliseconds' | 'ratelimit-reset' | 'body';
