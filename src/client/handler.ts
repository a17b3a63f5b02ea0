import { errorMonitor } from 'node:events';
import type { HandlerFunction, Options, Request, RequestError } from 'got';
import type { CallContext } from '../config/client-options.js';
import { currentInbound } from '../context/inbound.js';
import { renewForm } from './body.js';
import { readCallContext } from './call-settings.js';
import type { Client } from './client.js';
import { finishError } from './finish-error.js';
import { GotCall } from './got-call.js';
import { checkRetryOptions } from './got-options.js';
import { calculateDelay, installHooks, Slot, slotOf } from './hooks.js';
import { forward } from './promise.js';
import { watchStream } from './stream.js';

type Result = Promise<unknown> | Request;
type Next = (options: Options) => Result;

/** The got handler, which runs once for each call however many attempts it makes. */
export function createHandler(client: Client): HandlerFunction {
  const handler = (options: Options, next: Next): Result => {
    if (!options?.url) return neverSent(next(options));

    const outer = slotOf(options);
    if (outer?.options === options) {
      // One client extends another. The later one runs the call, and the two never stack.
      outer.client = client;
      return next(options);
    }

    let own: CallContext;
    try {
      checkRetryOptions(options.retry, calculateDelay);
      own = readCallContext(options);
      renewForm(options);
    } catch (error) {
      return neverSent(next(refusing(options, error)));
    }

    const slot = new Slot(options, client);
    installHooks(options, slot);
    const result = next(options);
    // Only now, when every other handler has had its say. got reaches no hook before the next tick.
    const call = new GotCall(slot.client, options, own, currentInbound());
    slot.call = call;
    if ('then' in result) return settle(result, call);
    watchStream(result, slot);
    return result;
  };
  return handler as HandlerFunction;
}

function settle(result: Promise<unknown>, call: GotCall): Promise<unknown> {
  const settled = result.then(
    (value) => {
      call.succeeded();
      // With throwHttpErrors off, a call that gave up resolves. Not so if it could not be stored either.
      const handedOver = call.handOver();
      if (!handedOver) return value;
      return handedOver.then(() => ('onExhaustedError' in (call.error as object) ? Promise.reject(call.error) : value));
    },
    async (error) => {
      call.rejected(error as RequestError);
      await call.handOver();
      throw error;
    },
  );
  return forward(settled, result, () => call.attempts);
}

/** Fails the call through got, as for its own bad options, rather than by a throw that the caller does not expect. */
function refusing(options: Options, error: unknown): Options {
  options.retry.calculateDelay = () => 0;
  options.hooks.beforeRequest.unshift(() => Promise.reject(error));
  return options;
}

/** The call's input was bad. Its error is as safe to log, and as easy to sort, as any other. */
function neverSent(result: Result): Result {
  const mark = (error: unknown): unknown => {
    finishError(error, {
      reason: 'terminal',
      attempts: 0,
      class: undefined,
      retryAfterMs: undefined,
      mayHaveRun: false,
    });
    return error;
  };
  if (!('then' in result)) return result.on(errorMonitor, mark);
  const settled = result.catch((error) => Promise.reject(mark(error)));
  return forward(settled, result, () => 0);
}
