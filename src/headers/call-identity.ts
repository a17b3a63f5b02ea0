import { isWrite } from '../policy/write-safety.js';
import type { RequestHeaders } from './claims.js';
import { HEADER } from './wire.js';

const TRACEPARENT = /^[\da-f]{2}-(?!0{32})([\da-f]{32})-/;

/** What every attempt of one call has in common, for callers that do not number their attempts. */
export function callIdentity(method: string, url: string, headers: RequestHeaders): string | undefined {
  const key = headers[HEADER.idempotencyKey];
  if (key) return `key ${method} ${url} ${key}`;

  // One trace often posts to one URL many times with different bodies. That is fan-out, not retrying.
  if (isWrite(method) || typeof headers.traceparent !== 'string') return undefined;
  const traceId = TRACEPARENT.exec(headers.traceparent)?.[1];
  return traceId && `${traceId} ${method} ${url} ${headers['content-length'] ?? ''} ${headers.range ?? ''}`;
}
