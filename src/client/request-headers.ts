import { randomUUID } from 'node:crypto';
import type { OutgoingHttpHeaders } from 'node:http';
import { AFTER_REFUSAL, HEADER } from '../headers/wire.js';
import type { Call } from '../policy/call.js';
import { isWrite, type RetryWrites } from '../policy/write-safety.js';
import type { RequestTarget } from './destinations.js';

export interface Hop {
  readonly target: RequestTarget;
  readonly retryWrites: RetryWrites;
  /** A redirect has taken the call to another origin. */
  readonly abroad: boolean;
  /** How long this attempt will be waited for; Infinity if that is not known. */
  readonly patienceMs: number;
}

const OURS = new Set<string>([
  HEADER.attempt,
  HEADER.after,
  HEADER.deadlineMs,
  HEADER.priority,
  HEADER.caller,
  HEADER.call,
]);

/**
 * Writes our headers on each request of one call. They go on a copy, never into got's options, so that nothing leaks
 * to a redirect's target or to the next page of a pagination.
 */
export class RequestHeaders {
  /** The write's id, which is also the key if we make one up. */
  id: string | undefined;
  /** The call's Idempotency-Key, fixed by its first request: a hook that makes a new one each time would defeat it. */
  key: { readonly value: string; readonly owner: 'ours' | 'application' } | undefined;
  /** Whose key the last request carried. */
  sentKey: 'none' | 'ours' | 'application' = 'none';

  constructor(private readonly caller: string | undefined) {}

  for(given: OutgoingHttpHeaders, call: Call, { target, retryWrites, abroad, patienceMs }: Hop): OutgoingHttpHeaders {
    const { rules } = target.destination;
    const headers: OutgoingHttpHeaders = {};
    // A gateway may pass on all that it received. Those headers describe its caller's attempt, not this one.
    for (const name in given) if (!OURS.has(name)) headers[name] = given[name];

    this.sentKey = 'none';
    if (abroad) {
      delete headers[HEADER.idempotencyKey];
      delete headers.baggage;
      return headers;
    }
    const write = isWrite(target.method);
    if (write) {
      this.id ??= randomUUID();
      const made = rules.idempotencyKeyFormat === 'quoted' ? `"${this.id}"` : this.id;
      this.key ??=
        givenKey(given) ?? (rules.headers || retryWrites === true ? { value: made, owner: 'ours' } : undefined);
      if (this.key) headers[HEADER.idempotencyKey] = this.key.value;
      this.sentKey = this.key?.owner ?? 'none';
    }
    if (!rules.headers) return headers;

    headers[HEADER.attempt] = String(call.attempts);
    if (call.attempts > 1 && call.onlyRefused) headers[HEADER.after] = AFTER_REFUSAL;
    if (patienceMs !== Infinity) headers[HEADER.deadlineMs] = String(Math.max(1, Math.round(patienceMs)));
    if (call.rules.priority !== 'interactive') headers[HEADER.priority] = call.rules.priority;
    if (this.caller) headers[HEADER.caller] = this.caller;
    if (write) headers[HEADER.call] = this.id;
    return headers;
  }

  /** The application is resending with changed options, so a key of its own is read again. */
  unpinKey(): void {
    this.key = undefined;
  }
}

/** A key that comes with an equal Stormbrake-Call was made up by a client like this one, and passed on or replayed. */
function givenKey(headers: OutgoingHttpHeaders): RequestHeaders['key'] {
  const value = String(headers[HEADER.idempotencyKey] ?? '');
  if (value === '') return undefined;
  return { value, owner: value.replaceAll('"', '') === headers[HEADER.call] ? 'ours' : 'application' };
}
