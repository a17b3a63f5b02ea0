import type { Outcome } from '../span.js';
import type { RawSpan } from './formats.js';

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const TIMED_OUT = /time[d\s_-]*out|deadline/i;
const CANCELLED = /abort(?!ed\b)|was aborted|cancel/i;

/** gRPC's status codes in order, since the conventions have recorded them both by number and by name. */
const GRPC: readonly (readonly [string, Outcome])[] = [
  ['OK', 'ok'],
  ['CANCELLED', 'cancelled'],
  ['UNKNOWN', 'error'],
  ['INVALID_ARGUMENT', 'rejected'],
  ['DEADLINE_EXCEEDED', 'timeout'],
  ['NOT_FOUND', 'rejected'],
  ['ALREADY_EXISTS', 'rejected'],
  ['PERMISSION_DENIED', 'rejected'],
  ['RESOURCE_EXHAUSTED', 'quota'],
  ['FAILED_PRECONDITION', 'rejected'],
  ['ABORTED', 'rejected'],
  ['OUT_OF_RANGE', 'rejected'],
  ['UNIMPLEMENTED', 'error'],
  ['INTERNAL', 'error'],
  ['UNAVAILABLE', 'error'],
  ['DATA_LOSS', 'error'],
  ['UNAUTHENTICATED', 'rejected'],
];

/** The status outranks the error mark, which the conventions set on a client's 404 and not on a server's 429. */
export function outcomeOf(span: RawSpan, status: number): Outcome {
  const { attributes } = span;
  if (attributes.admission === 'refused') return attributes.refusalReason === 'quota' ? 'quota' : 'shed';
  const known = outcomeOfClass(span, status);
  if (known) return known;

  if (status === 429) return 'quota';
  if (status === 408) return 'timeout';
  if (status === 499) return 'cancelled';
  if (status >= 500) return 'error';
  if (status >= 400) return 'rejected';
  if (REDIRECTS.has(status)) return 'redirect';

  const { grpcStatus, errorType } = attributes;
  const grpc = grpcStatus === undefined ? undefined : (GRPC[+grpcStatus] ?? GRPC.find(([name]) => name === grpcStatus));
  if (grpc) return grpc[1];
  if (!span.failed && errorType === undefined) return 'ok';

  const text = `${errorType} ${span.errorText}`;
  if (TIMED_OUT.test(text)) return 'timeout';
  if (CANCELLED.test(text) && !text.includes('ECONNABORTED')) return 'cancelled';
  return span.kind === 'client' && status === 0 && attributes.method !== undefined ? 'unreachable' : 'error';
}

/** stormbrake's own class knows more than the status does, such as that GitHub's 403 is a quota. */
function outcomeOfClass({ attributes }: RawSpan, status: number): Outcome | undefined {
  switch (attributes.class) {
    case 'throttled':
      return 'quota';
    case 'overloaded':
      return status === 429 ? 'shed' : 'error';
    case 'transient':
      return 'error';
    case 'timeout':
      return 'timeout';
    case 'network':
      return 'unreachable';
    case 'aborted':
      return 'cancelled';
    default:
      return undefined;
  }
}
