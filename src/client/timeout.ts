import { type RequestError, TimeoutError } from 'got';
import type { Deadline } from '../policy/deadline.js';

/** Which of a call's five timers ended it. `wait` is a wait between attempts that would have passed the deadline. */
export type Timer = 'connect' | 'attempt' | 'wait' | 'deadline' | 'inherited-deadline';

const SILENCE = {
  response: 'sent no response',
  read: 'sent no more of its response',
  send: 'took no more of the body',
};

/** One of our timers ran out. `event` is the nearest of got's own timeout phases. */
export class Timeout extends Error {
  override readonly name = 'TimeoutError';
  readonly code = 'ETIMEDOUT';

  private constructor(
    message: string,
    readonly timer: Timer,
    readonly event: string,
  ) {
    super(message);
  }

  static ofConnect(origin: string, ms: number): Timeout {
    return new Timeout(`No connection to ${origin} within ${ms} ms (connectTimeoutMs)`, 'connect', 'connect');
  }

  static ofSilence(origin: string, ms: number, phase: keyof typeof SILENCE): Timeout {
    return new Timeout(`${origin} ${SILENCE[phase]} for ${ms} ms (attemptTimeoutMs)`, 'attempt', phase);
  }

  static ofDeadline(deadline: Deadline, inherited: boolean): Timeout {
    return inherited
      ? new Timeout(
          'The request being served ran out of time (its Stormbrake-Deadline-Ms)',
          'inherited-deadline',
          'request',
        )
      : new Timeout(`The call did not finish within ${deadline.ownMs} ms (deadlineMs)`, 'deadline', 'request');
  }

  static ofPacing(deadline: Deadline, inherited: boolean): Timeout {
    const limit = inherited ? 'the time left to the request being served' : `${deadline.ownMs} ms (deadlineMs)`;
    const message = `The destination's limits give the request no turn within ${limit}`;
    return new Timeout(message, 'wait', 'request');
  }

  /** got wraps whatever a request is destroyed with. Callers expect its TimeoutError, as for its own timers. */
  stampOn(error: RequestError): void {
    const { name, code, event, timer } = this;
    Object.assign(Object.setPrototypeOf(error, TimeoutError.prototype), { name, code, event, timer });
  }
}
