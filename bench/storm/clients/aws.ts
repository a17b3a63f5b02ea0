// The AWS SDK's own retry middleware and strategies, around got with its own retries off.
import { HttpRequest, HttpResponse } from '@smithy/core/protocols';
import { retryMiddleware } from '@smithy/core/retry';
import { AdaptiveRetryStrategy, DEFAULT_MAX_ATTEMPTS, StandardRetryStrategy } from '@smithy/util-retry';
import { HTTPError } from 'got';
import type { ClientFactory } from './client.js';
import { singleAttempt } from './got.js';

const maxAttempts = async (): Promise<number> => DEFAULT_MAX_ATTEMPTS;

/** The fields from which the SDK reads a status and a Retry-After. Timeouts and socket errors it knows as they are. */
function asSdkError(error: unknown): never {
  if (!(error instanceof HTTPError)) throw error;
  const { statusCode, headers } = error.response;
  const $response = new HttpResponse({ statusCode, headers: headers as Record<string, string> });
  throw Object.assign(error, { $metadata: { httpStatusCode: statusCode }, $response });
}

const under =
  (Strategy: typeof StandardRetryStrategy | typeof AdaptiveRetryStrategy): ClientFactory =>
  (setup) => {
    const strategy = new Strategy(maxAttempts);
    const middleware = retryMiddleware({ maxAttempts, retryStrategy: async () => strategy });
    const attempt = singleAttempt(setup);
    return async (order) => {
      const request = new HttpRequest({ headers: { ...order.headers } });
      const send = async () => ({
        response: await attempt({ ...order, headers: request.headers }).catch(asSdkError),
        output: { $metadata: {} },
      });
      const context = { __smithy_context: { abortSignal: order.signal } };
      return (await middleware(send, context)({ input: {}, request })).response as string;
    };
  };

export const standard = under(StandardRetryStrategy);
export const adaptive = under(AdaptiveRetryStrategy);
