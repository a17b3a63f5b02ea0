import { REFUSAL_REASONS, type RefusalReason } from '../policy/vocabulary.js';

/** Our own header names, in the lower case that Node reports them in. */
export const HEADER = {
  attempt: 'stormbrake-attempt',
  /** `refusal` on a retry whose earlier attempts were all throttled or refused: no handler has failed on it yet. */
  after: 'stormbrake-after',
  deadlineMs: 'stormbrake-deadline-ms',
  priority: 'stormbrake-priority',
  caller: 'stormbrake-caller',
  call: 'stormbrake-call',
  refused: 'stormbrake-refused',
  shouldRetry: 'x-should-retry',
  idempotencyKey: 'idempotency-key',
} as const;

export const AFTER_REFUSAL = 'refusal';

/** What a caller's name or a call's id may hold, so that it is safe in a header, a label and a quoted string. */
export const SHORT_NAME = /^[\w.:/@-]{1,64}$/;

export interface Refused {
  readonly reason: RefusalReason;
  readonly callId: string | undefined;
}

/** `callId` is the request's own Stormbrake-Call; one that is not a short name is not echoed. */
export function formatRefused(reason: RefusalReason, callId: unknown): string {
  return typeof callId === 'string' && SHORT_NAME.test(callId) ? `${reason};call="${callId}"` : reason;
}

const REFUSED = /^([a-z-]+)(?:; *call="([^"]*)")?$/;

export function parseRefused(value: unknown): Refused | undefined {
  const [, word, callId] = (typeof value === 'string' && REFUSED.exec(value)) || [];
  const reason = REFUSAL_REASONS.find((known) => known === word);
  return reason && { reason, callId };
}
