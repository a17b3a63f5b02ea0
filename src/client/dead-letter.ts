import { AsyncLocalStorage } from 'node:async_hooks';
import type { Options } from 'got';
import { detach } from '../context/inbound.js';
import { HEADER } from '../headers/wire.js';
import { replayableBody } from './body.js';
import type { ExhaustedError } from './errors.js';
import type { RequestHeaders } from './request-headers.js';

/** The request of a call that gave up. Replay it with `client(url, { method, headers, body })`, adding credentials. */
export interface ReplayableRequest {
  readonly method: Options['method'];
  readonly url: string;
  /** With the call's Idempotency-Key, if it had one. */
  readonly headers: Record<string, string | string[]>;
  readonly body: string | Uint8Array | FormData | undefined;
  /** What was left out: credentials, as `header:name`, `query:name` or `userinfo`, and `body` if it was a stream. */
  readonly omitted: readonly string[];
}

export interface DeadLetter
  extends ReplayableRequest,
    Pick<ExhaustedError, 'reason' | 'attempts' | 'retryAfterMs' | 'mayHaveRun'> {
  readonly idempotencyKey: string | undefined;
}

export type OnExhausted = (letter: DeadLetter, error: ExhaustedError) => unknown;

// Matched against a name's words, so that "x-api-key" and "accessToken" are credentials and "author" is not.
const CREDENTIAL =
  /(?:^|-)(?:auth|authorization|authentication|bearer|cookie|credentials?|hmac|jwt|[a-z]*key|pass|passwd|password|pwd|[a-z]*secret|session|sessionid|sig|signature|[a-z]*token)(?:-|$)/;
const NOT_CREDENTIAL = /(?:^|-)(?:idempotency|page|next|continuation|partition|sort)-(?:key|token)$/;
/** Made again for each request. */
const PER_REQUEST =
  /^(?:content-length|transfer-encoding|accept-encoding|traceparent|tracestate|baggage|stormbrake-.*)$/;

function isCredential(name: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1-$2')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-');
  return CREDENTIAL.test(words) && !NOT_CREDENTIAL.test(words);
}

/** The parts of got's options that a redirect or a retry would change, as they were for the first request. */
export function snapshot({ method, url, headers, body }: Options) {
  return { method, url: String(url), headers: { ...headers }, body: replayableBody(body) };
}

export function deadLetter(
  first: ReturnType<typeof snapshot>,
  key: RequestHeaders['key'],
  error: ExhaustedError,
): DeadLetter {
  const omitted: string[] = [];
  const url = new URL(first.url);
  if (url.username || url.password) omitted.push('userinfo');
  url.username = url.password = url.hash = '';
  for (const name of new Set(url.searchParams.keys())) {
    if (!isCredential(name)) continue;
    url.searchParams.delete(name);
    omitted.push(`query:${name}`);
  }

  const headers: ReplayableRequest['headers'] = {};
  for (const [name, value] of Object.entries(first.headers)) {
    if (value === undefined || PER_REQUEST.test(name)) continue;
    if (isCredential(name)) omitted.push(`header:${name}`);
    else headers[name] = value;
  }
  // A form is encoded again when it is replayed, with a new boundary.
  if (first.body instanceof FormData) delete headers['content-type'];
  if (first.body === null) omitted.push('body');
  if (key) headers[HEADER.idempotencyKey] = key.value;
  // Or the replay would take our key for the application's, and so for proof that the server honours it.
  if (key?.owner === 'ours') headers[HEADER.call] = key.value.replaceAll('"', '');

  const { reason, attempts, retryAfterMs, mayHaveRun } = error;
  const request = { method: first.method, url: url.href, headers, body: first.body ?? undefined, omitted };
  return { ...request, idempotencyKey: key?.value, reason, attempts, retryAfterMs, mayHaveRun };
}

const handingOver = new AsyncLocalStorage<true>();

/** A call made from the hook is not handed to it in turn, or an unreachable store would be called for ever. */
export const insideHandOver = (): boolean => handingOver.getStore() === true;

/** Never rejects: what the hook throws is kept on the call's error. */
export async function handOver(onExhausted: OnExhausted, letter: DeadLetter, error: ExhaustedError): Promise<void> {
  try {
    await detach(() => handingOver.run(true, () => onExhausted(letter, error)));
  } catch (onExhaustedError) {
    Object.assign(error, { onExhaustedError });
  }
}
