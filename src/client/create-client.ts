import got, { type Got } from 'got';
import { type ClientSettings, clientSchema } from '../config/client-options.js';
import { destinationSettings, namedSettings } from '../config/destination-settings.js';
import { OptionError, resolveOptions } from '../config/schema.js';
import { observeDestinations } from '../telemetry/client-metrics.js';
import type { Classify } from './classify.js';
import type { OnExhausted } from './dead-letter.js';
import { Destinations } from './destinations.js';
import { noteRetryOptions } from './got-options.js';
import { createHandler } from './handler.js';
import { Shutdown } from './shutdown.js';

export interface ClientOptions extends ClientSettings {
  /** Overrides an attempt's class. It also sees successes, for APIs that report a limit inside a 200. */
  readonly classify?: Classify;
  /** Given each call that gave up, once, and awaited before the call rejects: the place for a dead-letter store. */
  readonly onExhausted?: OnExhausted;
}

const schema = clientSchema<Classify, OnExhausted>();

function checkNotGots(options: ClientOptions): void {
  const name = Object.keys(options ?? {}).find((key) => !(key in schema.entries) && key in got.defaults.options);
  if (name === undefined) return;
  throw new OptionError(
    `createClient(): option "${name}" is got's own. Write createClient().extend({ ${name}: ... }).`,
  );
}

/** A got instance that retries within a deadline and a budget. got's own options go through `.extend()` and per call. */
export function createClient(options: ClientOptions = {}): Got {
  checkNotGots(options);
  const {
    caller,
    destinations: named,
    mode,
    shutdown,
    store,
    classify,
    onExhausted,
    ...defaults
  } = resolveOptions('createClient()', schema, options);
  const destinations = new Destinations(destinationSettings(defaults), namedSettings(defaults, named), store);
  observeDestinations(destinations);
  const handler = createHandler({
    destinations,
    caller,
    isShadow: mode,
    shutdown: shutdown && new Shutdown(shutdown),
    classify,
    onExhausted,
  });
  return got.extend({ handlers: [handler], hooks: { init: [noteRetryOptions] } });
}
