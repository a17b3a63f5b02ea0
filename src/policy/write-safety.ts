/** `'throttled'`: this API's 429 means "did not run". `true`: it also honours Idempotency-Key. */
export type RetryWrites = boolean | 'throttled';

const SAFE = new Set(['GET', 'HEAD', 'OPTIONS', 'TRACE', 'QUERY']);

/** RFC 9110 section 9.2.1. */
export const changesState = (method: string): boolean => !SAFE.has(method);

/** Running it twice is not the same as running it once (RFC 9110 section 9.2.2). */
export const isWrite = (method: string): boolean => changesState(method) && method !== 'PUT' && method !== 'DELETE';

export interface SendFacts {
  /** The request may have reached a server. */
  readonly connected: boolean;
  /** The response was a refusal that echoed this call's own id, so it was not relayed from further down. */
  readonly refusedThisCall: boolean;
  readonly throttled: boolean;
}

/** Whether a handler may have run for one request. A plain 429 proves nothing: a handler may have relayed it. */
export function mayHaveRun(facts: SendFacts, retryWrites: RetryWrites): boolean {
  return facts.connected && !facts.refusedThisCall && !(facts.throttled && retryWrites !== false);
}

/** A key that we made up proves nothing about the server. One that the application set shows that it knows the API. */
export function mayResendWrite(ran: boolean, key: 'none' | 'ours' | 'application', retryWrites: RetryWrites): boolean {
  return !ran || key === 'application' || (key === 'ours' && retryWrites === true);
}
