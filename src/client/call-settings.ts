import type { Options } from 'got';
import { type CallContext, callContextSchema } from '../config/client-options.js';
import type { DestinationSettings } from '../config/destination-settings.js';
import { resolveOptions } from '../config/schema.js';
import { ATTEMPT_TIMEOUT_MS, defaultDeadlineMs } from '../config/timers.js';
import type { CallRules } from '../policy/call.js';
import type { Priority } from '../policy/vocabulary.js';
import { attemptsByLimit, explicitAttemptMs } from './got-options.js';

const NOTHING: CallContext = {};

/** Our part of got's `context`, checked. Most calls have none. */
export function readCallContext({ context }: Options): CallContext {
  for (const key in context) {
    if (key in callContextSchema.entries) return resolveOptions('stormbrake: context', callContextSchema, context);
  }
  return NOTHING;
}

export const attemptMsOf = (options: Options, own: CallContext, destination: DestinationSettings): number =>
  explicitAttemptMs(options) ?? own.attemptTimeoutMs ?? destination.attemptTimeoutMs ?? ATTEMPT_TIMEOUT_MS;

/** Settles what holds for the whole call: the call's own options over its destination's, and got's where they are set. */
export function callRules(
  options: Options,
  own: CallContext,
  destination: DestinationSettings,
  inheritedPriority: Priority | undefined,
  shadow: boolean,
): CallRules {
  const priority = own.priority ?? inheritedPriority ?? 'interactive';
  const attemptTimeoutMs = attemptMsOf(options, own, destination);
  const chosenMs = Math.max(
    attemptTimeoutMs === Infinity ? 0 : attemptTimeoutMs,
    options.timeout.read ?? 0,
    options.timeout.send ?? 0,
  );

  const byLimit = attemptsByLimit(options);
  const maxAttempts = own.maxAttempts ?? destination.maxAttempts;
  const { backoffLimit = Infinity, maxRetryAfter = Infinity } = options.retry;
  const { backoff } = destination;
  return {
    priority,
    shadow,
    attemptTimeoutMs,
    deadlineMs: own.deadlineMs ?? destination.deadlineMs ?? defaultDeadlineMs(priority, chosenMs),
    maxAttempts: byLimit === undefined ? maxAttempts : Math.min(byLimit, maxAttempts ?? Infinity),
    oneResend: byLimit === 1 && maxAttempts !== 1,
    backoff: backoffLimit < backoff.capMs ? { ...backoff, capMs: backoffLimit } : backoff,
    maxHintMs: maxRetryAfter,
  };
}
