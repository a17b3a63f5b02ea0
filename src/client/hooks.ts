import { inspect } from 'node:util';
import type {
  AfterResponseHook,
  BeforeErrorHook,
  BeforeRequestHook,
  BeforeRetryHook,
  Options,
  RequestError,
  RequestFunction,
  RetryFunction,
} from 'got';
import { renewForm, renewFormForRedirect } from './body.js';
import type { Client } from './client.js';
import type { GotCall } from './got-call.js';
import { hastenNativeOptions, PendingRequest } from './open-request.js';
import { followRetryStream } from './stream.js';

// got's hooks, each finding its call through the options. The retry loop stays got's.

/** Shared by every copy that got makes of one call's options. */
export class Slot {
  call: GotCall | undefined;

  constructor(
    /** The options that the handler was given. */
    readonly options: Options,
    public client: Client,
  ) {}

  /** Printing got's options must not print every other call of the client. */
  [inspect.custom](): string {
    return 'Slot';
  }
}

// On `retry` rather than `context`: calculateDelay is handed that object, and applications do not copy it between calls.
const SLOT = Symbol.for('stormbrake.slot');
type Slotted = { [SLOT]?: Slot };

export const slotOf = (options: Options | undefined): Slot | undefined =>
  (options?.retry as Slotted | undefined)?.[SLOT];

/** Ours run last, so that they see what the user's hooks did. The options may be an earlier page's, hooks and all. */
function placeLast<Hook>(hooks: Hook[], hook: Hook): void {
  remove(hooks, hook);
  hooks.push(hook);
}

function remove<Hook>(hooks: Hook[], hook: Hook): void {
  const index = hooks.indexOf(hook);
  if (index >= 0) hooks.splice(index, 1);
}

export function installHooks(options: Options, slot: Slot): void {
  const { retry, hooks } = options;
  (retry as Slotted)[SLOT] = slot;
  retry.enforceRetryRules = false;
  retry.calculateDelay = calculateDelay;
  placeLast(hooks.beforeRequest, beforeRequest);
  placeLast(hooks.beforeRedirect, renewFormForRedirect);
  remove(hooks.beforeRetry, beforeRetry);
  if (!hooks.beforeError.includes(beforeError)) hooks.beforeError.unshift(beforeError);
}

const beforeRequest: BeforeRequestHook = (normalized) => {
  const options = normalized as unknown as Options;
  const call = slotOf(options)?.call;
  if (!call) return;
  call.options = options;
  // Each time, because retryWithMergedOptions drops afterResponse hooks.
  if (call.client.classify) placeLast(options.hooks.afterResponse, afterResponse);
  remove(options.hooks.beforeRetry, beforeRetry);
  hastenNativeOptions(options);
  // The `request` option would do, but got 16 treats a request that has one differently under http2.
  options.getRequestFunction = () =>
    ((...parameters) => call.send(new PendingRequest(options, parameters))) as RequestFunction;
};

const afterResponse: AfterResponseHook = (response) => {
  if (response.ok) slotOf(response.request.options)?.call?.dispute(response);
  return response;
};

export const calculateDelay: RetryFunction = ({ error, retryOptions }) => {
  const slot = (retryOptions as Slotted)[SLOT];
  if (!slot?.call) return 0;
  const own = slotOf(error.options) === slot;
  if (own && error.options.isStream) {
    if (slot.call.over && !slot.call.error) slot.call = slot.call.continuation();
    followRetryStream(error.request, slot);
  }
  const delay = slot.call.failed(error, own, true);
  if (delay !== 0) placeLast(error.options.hooks.beforeRetry, beforeRetry);
  return delay;
};

const beforeRetry: BeforeRetryHook = ({ options }) => {
  renewForm(options);
  slotOf(options)?.call?.checkBody(options);
};

/** First among the beforeError hooks, so that the user's see the finished error. */
const beforeError: BeforeErrorHook = async (error: RequestError) => {
  const call = slotOf(error.options)?.call;
  if (!call) return error;
  // got has not asked calculateDelay about a stream with no retry listener, nor about a beforeRetry hook's error.
  call.failed(error, true, false);
  await call.handOver();
  return call.error ?? error;
};
