import type { IncomingMessage } from 'node:http';
import { inspect } from 'node:util';
import type { Options, PlainResponse, RequestError, Response } from 'got';
import type { Headers } from '../headers/quota.js';
import { readVerdict, type Verdict } from '../headers/verdict.js';
import { ATTEMPT_CLASSES, type AttemptClass } from '../policy/vocabulary.js';
import { listed } from './got-options.js';
import type { Wire } from './wire.js';

/** What `classify` is shown of an attempt. */
export interface Attempt {
  /** The class that stormbrake chose. */
  readonly class: AttemptClass;
  readonly method: string;
  readonly url: URL;
  /** Absent when no response came. */
  readonly response: Response | undefined;
  /** Absent when got took the response for a success. */
  readonly error: RequestError | undefined;
}

/** Returns the attempt's class, or undefined to keep stormbrake's. */
export type Classify = (attempt: Attempt) => Exclude<AttemptClass, 'aborted'> | undefined;

const TIMEOUT_CODES = new Set(['ETIMEDOUT', 'ESOCKETTIMEDOUT', 'ERR_SOCKET_CONNECTION_TIMEOUT']);
const NETWORK_CODES = new Set([
  'EADDRINUSE',
  'EADDRNOTAVAIL',
  'EAI_AGAIN',
  'ECONNABORTED',
  'ECONNREFUSED',
  'ECONNRESET',
  'EHOSTDOWN',
  'EHOSTUNREACH',
  'ENETDOWN',
  'ENETRESET',
  'ENETUNREACH',
  // Container DNS drops a name while its service restarts.
  'ENOTFOUND',
  'EPIPE',
  'ERR_HTTP_CONTENT_LENGTH_MISMATCH',
  'ERR_HTTP2_GOAWAY_SESSION',
  'ERR_HTTP2_INVALID_SESSION',
  'ERR_HTTP2_SESSION_ERROR',
  'ERR_HTTP2_STREAM_CANCEL',
  'ERR_HTTP2_STREAM_ERROR',
]);
/** Our own side failed, whatever the code of the cause. */
const LOCAL_ERRORS = new Set(['UploadError', 'CacheError', 'ParseError', 'MaxRedirectsError']);
const MAX_JSON_BYTES = 64 * 1024;

export const bare = (attemptClass: AttemptClass): Verdict => ({
  class: attemptClass,
  hint: undefined,
  vetoed: false,
  refused: undefined,
});

const CHOOSABLE = ATTEMPT_CLASSES.filter((name) => name !== 'aborted');

/** Applies what `classify` returned. */
export function overridden(verdict: Verdict, chosen: ReturnType<Classify>): Verdict {
  if (chosen === undefined) return verdict;
  if (CHOOSABLE.includes(chosen)) return { ...verdict, class: chosen };
  throw new TypeError(
    `classify returned ${inspect(chosen)}, but it must return undefined or one of ${CHOOSABLE.join(', ')}.`,
  );
}

/** By code and name, never by class: errors from another realm or another copy of got are no instances of ours. */
export function classifyError(error: RequestError, options: Options, wire: Wire | undefined): Verdict {
  if (options.signal?.aborted || error.name === 'CancelError' || error.name === 'AbortError') return bare('aborted');
  if (LOCAL_ERRORS.has(error.name)) return bare('terminal');
  const { response } = error;
  if (response && (error.name === 'HTTPError' || error.name === 'RetryError'))
    return classifyResponse(response, options, wire);

  const attemptClass = wire?.timeout ? 'timeout' : classOfCode(error);
  const retryable = listed(options, 'errorCodes', wire?.timeout?.code ?? error.code) ?? attemptClass !== 'terminal';
  // After a whole response, a failure comes from a hook or from decoding, and another attempt would change nothing.
  if (!retryable || (wire?.response?.complete && !wire.timeout && error.name !== 'TimeoutError'))
    return bare('terminal');
  // A failed response that was cut short has still had its say.
  if (response && response.statusCode >= 400) return classifyResponse(response, options, wire);
  return bare(attemptClass === 'terminal' ? 'network' : attemptClass);
}

function classOfCode({ code, name, message }: RequestError): AttemptClass {
  if (name === 'TimeoutError' || TIMEOUT_CODES.has(code)) return 'timeout';
  // An HTTP/2 session that dies has no code of its own.
  return NETWORK_CODES.has(code) || message.includes('early terminated') ? 'network' : 'terminal';
}

export function classifyResponse(response: PlainResponse, options: Options, wire: Wire | undefined): Verdict {
  const { statusCode: status } = response;
  const verdict = readVerdict(
    { status, headers: headersOf(response, wire?.response), json: jsonOf(response) },
    Date.now(),
  );
  const retryable = listed(options, 'statusCodes', status);
  if (retryable === undefined || retryable === (verdict.class !== 'terminal')) return verdict;
  return { ...verdict, class: retryable ? 'transient' : 'terminal' };
}

/** Node keeps only the first of two Retry-After lines in `headers`. */
function headersOf({ headers }: PlainResponse, native: IncomingMessage | undefined): Headers {
  const lines = headers['retry-after'] === undefined ? undefined : native?.headersDistinct?.['retry-after'];
  return lines && lines.length > 1 ? { ...headers, 'retry-after': lines } : headers;
}

function jsonOf({ rawBody }: PlainResponse): unknown {
  if (!rawBody || rawBody.length > MAX_JSON_BYTES) return undefined;
  const text = new TextDecoder().decode(rawBody);
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The operating system refused or could not find the host, so nothing was sent, whatever carried the request. */
export function neverConnected({ cause, response }: RequestError): boolean {
  const { syscall, errors } = (cause ?? {}) as { syscall?: string; errors?: { syscall?: string }[] };
  const syscalls = Array.isArray(errors) && errors.length > 0 ? errors.map((each) => each.syscall) : [syscall];
  return !response && syscalls.every((name) => name === 'connect' || name === 'getaddrinfo');
}

/** A low-cardinality `error.type`: the status, or the error's code. */
export function errorTypeOf(error: RequestError, attemptClass: AttemptClass | undefined): string | undefined {
  if (attemptClass === 'aborted' || attemptClass === 'success') return undefined;
  if (error?.name === 'HTTPError' || error?.name === 'RetryError') return String(error.response?.statusCode);
  return typeof error?.code === 'string' && /^[A-Z][A-Z\d_]{1,48}$/.test(error.code) ? error.code : '_OTHER';
}

/** got saw a request or a fresh response. If our request function was not called, a hook made it. */
export function bypassed({ request, response }: RequestError): boolean {
  return response ? !response.isFromCache : request?.timings !== undefined;
}
