import type { RequestError } from 'got';
import { type CallFailure, isCallFailure } from '../context/call-failure.js';
import type { Timer } from './timeout.js';

/** got's own error, with what stormbrake knows of the call. */
export interface CallError extends RequestError, CallFailure {
  /** Set when one of stormbrake's timers ended the call. */
  readonly timer?: Timer;
  /** The first attempt's error, when a later one ended the call. */
  readonly firstError?: RequestError;
  /** What `onExhausted` threw: the call was neither made nor stored. */
  readonly onExhaustedError?: unknown;
}

type ErrorKind<Kind> = (abstract new () => Kind) & { [Symbol.hasInstance](value: unknown): value is Kind };

/** The error stays an instance of got's class, so these are tests of its reason rather than classes of their own. */
function errorKind<Kind extends CallError>(name: string, holds: (failure: CallFailure) => boolean): ErrorKind<Kind> {
  const kind = Object.defineProperties(class extends Error {}, {
    name: { value: name },
    [Symbol.hasInstance]: { value: (value: unknown) => isCallFailure(value) && holds(value) },
  });
  return kind as unknown as ErrorKind<Kind>;
}

export interface TerminalError extends CallError {
  readonly reason: 'terminal';
}
/** `error instanceof TerminalError`: trying again cannot help. */
export const TerminalError: ErrorKind<TerminalError> = errorKind(
  'TerminalError',
  ({ reason }) => reason === 'terminal',
);

export interface ExhaustedError extends CallError {
  readonly reason: Exclude<CallFailure['reason'], 'terminal' | 'aborted'>;
}
/** `error instanceof ExhaustedError`: the failure may pass, but this call had to give up. */
export const ExhaustedError: ErrorKind<ExhaustedError> = errorKind(
  'ExhaustedError',
  ({ reason }) => reason !== 'terminal' && reason !== 'aborted',
);
