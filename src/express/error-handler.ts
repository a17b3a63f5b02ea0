import type { ErrorRequestHandler } from 'express';
import { type CallFailure, isCallFailure } from '../context/call-failure.js';
import { HEADER } from '../headers/wire.js';
import type { StopReason } from '../policy/vocabulary.js';
import { markDoNotRetry } from './do-not-retry.js';
import { checkCalled } from './mounting.js';
import { type Problem, problem, sendProblem } from './refusal.js';

// Fixed words: got's own message holds the dependency's URL, and with it any secret in the query.
const BAD_GATEWAY = problem(502, 'A service that this request depends on failed.');
const UNAVAILABLE = problem(503, 'A service that this request depends on is unavailable.');
const TIMED_OUT = problem(504, 'A service that this request depends on did not answer in time.');

const HELD_BACK: readonly StopReason[] = ['route-down', 'queue-full', 'shutdown'];
/** Calls that ended without retrying having been tried and given up. */
const NOT_GIVEN_UP: readonly StopReason[] = ['terminal', 'aborted', 'shutdown'];

function problemFor(failure: CallFailure): Problem {
  if (failure.reason === 'terminal') return BAD_GATEWAY;
  if (failure.class === 'throttled' || failure.class === 'overloaded') return UNAVAILABLE;
  if (failure.class === 'timeout' || (failure.reason === 'deadline' && !failure.class)) return TIMED_OUT;
  return failure.retryAfterMs || HELD_BACK.includes(failure.reason) ? UNAVAILABLE : BAD_GATEWAY;
}

/** Answers a failed outbound call with 502, 503 or 504, and passes every other error on. Mount it after the routes. */
export function errorHandler(...none: []): ErrorRequestHandler {
  checkCalled('errorHandler', none.at(0));
  return function stormbrakeErrorHandler(error: unknown, _req, res, next) {
    if (!isCallFailure(error) || res.headersSent) return next(error);

    // Our handler ran, whatever the dependency said about its own.
    res.removeHeader(HEADER.refused);
    if (!NOT_GIVEN_UP.includes(error.reason)) markDoNotRetry(res);
    sendProblem(res, problemFor(error), error.retryAfterMs || undefined);
  };
}
