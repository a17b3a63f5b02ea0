import { PRIORITIES, type Priority } from '../policy/vocabulary.js';
import { AFTER_REFUSAL, HEADER, SHORT_NAME } from './wire.js';

export type RequestHeaders = Readonly<Record<string, string | string[] | undefined>>;

/** What told us a request's attempt number. */
export type RetrySource = 'stormbrake' | 'aws' | 'stainless' | 'grpc' | 'envoy' | 'inferred';

export interface Attempt {
  /** 1 for a first attempt. */
  readonly number: number;
  readonly source: RetrySource | undefined;
  /** An earlier attempt met a fault, rather than only throttles and refusals. */
  readonly afterFault: boolean;
}

/** What a request says about itself. Any caller can write these, and whatever is malformed is ignored. */
export interface Claims {
  readonly attempt: Attempt;
  readonly caller: string | undefined;
  readonly priority: Priority;
  /** How long the caller will wait; Infinity if it did not say. */
  readonly deadlineMs: number;
}

const UNMARKED: Attempt = { number: 1, source: undefined, afterFault: false };

const COUNT = /^(\d{1,9})$/;
const AWS_ATTEMPT = /(?:^|; *)attempt=(\d{1,9})(?:;|$)/;
const MILLISECONDS = /^(\d{1,15}(?:\.\d+)?)$/;

function numberIn(value: unknown, pattern: RegExp): number | undefined {
  const digits = typeof value === 'string' ? pattern.exec(value)?.[1] : undefined;
  return digits === undefined ? undefined : Number(digits);
}

function higher(known: Attempt, source: RetrySource, number: number): Attempt {
  return number > known.number || (number === 1 && !known.source) ? { number, source, afterFault: number > 1 } : known;
}

/** The highest count wins, since a proxy may retry what the application sent once. */
function readAttempt(headers: RequestHeaders): Attempt {
  let attempt = higher(UNMARKED, 'stormbrake', numberIn(headers[HEADER.attempt], COUNT) ?? 0);
  if (attempt.afterFault && headers[HEADER.after] === AFTER_REFUSAL) attempt = { ...attempt, afterFault: false };

  attempt = higher(attempt, 'aws', numberIn(headers['amz-sdk-request'], AWS_ATTEMPT) ?? 0);
  // These two count the attempts before this one.
  attempt = higher(attempt, 'stainless', (numberIn(headers['x-stainless-retry-count'], COUNT) ?? -1) + 1);
  attempt = higher(attempt, 'grpc', (numberIn(headers['grpc-previous-rpc-attempts'], COUNT) ?? -1) + 1);

  // Envoy counts only its own attempts, so its 1 says nothing about the application behind it.
  const byEnvoy = numberIn(headers['x-envoy-attempt-count'], COUNT) ?? 0;
  return byEnvoy > 1 ? higher(attempt, 'envoy', byEnvoy) : attempt;
}

export function readClaims(headers: RequestHeaders): Claims {
  const caller = headers[HEADER.caller];
  const priority = headers[HEADER.priority];
  return {
    attempt: readAttempt(headers),
    caller: typeof caller === 'string' && SHORT_NAME.test(caller) ? caller : undefined,
    priority: PRIORITIES.find((known) => known === priority) ?? 'interactive',
    deadlineMs: numberIn(headers[HEADER.deadlineMs], MILLISECONDS) ?? Infinity,
  };
}
