import type { ClientRequest, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { NativeRequestOptions, Options } from 'got';
import { addressOf } from '../headers/authority.js';

export type Opened = ClientRequest | IncomingMessage;
type Open = (...parameters: unknown[]) => Opened | undefined | Promise<Opened | undefined>;

/** One call of got's request function, held back so that it can be made later and with our headers. */
export class PendingRequest {
  readonly #open: Open;
  readonly #native: NativeRequestOptions;

  /** got passes `(url, options)`, but its cache passes `(options, callback)` before got 16. */
  constructor(
    readonly options: Options,
    private readonly parameters: unknown[],
  ) {
    this.#open = uninstrumented(Object.getPrototypeOf(options).getRequestFunction.call(options));
    this.#native = parameters[typeof parameters[1] === 'object' ? 1 : 0] as NativeRequestOptions;
  }

  get headers(): OutgoingHttpHeaders {
    return this.#native.headers as OutgoingHttpHeaders;
  }

  /** Some instrumentation is still in the way, under another wrapper. */
  get instrumented(): boolean {
    return '__wrapped' in this.#open;
  }

  open(headers: OutgoingHttpHeaders): Opened | Promise<Opened> {
    const { options, parameters } = this;
    if (!options.request && !options.cache && isPlain(parameters[0] as URL)) {
      return this.#open(fewestOptions(parameters[0] as URL, this.#native, headers)) as Opened;
    }
    this.#native.headers = headers;
    // A user's `request` function may decline. got 14 would then send the request itself, out of our sight.
    const orFallback = (opened: Opened | undefined): Opened =>
      opened ??
      ((options as unknown as { getFallbackRequestFunction(): Open }).getFallbackRequestFunction()(
        ...parameters,
      ) as Opened);
    const opened = this.#open(...parameters);
    return opened && 'then' in opened ? opened.then(orFallback) : orFallback(opened);
  }
}

const SLOW_SPREAD = Number.parseInt(process.versions.node, 10) < 24;

/**
 * got builds Node's options as `{ ...cacheOptions, thirty more }`, which takes an older V8 some 50 microseconds unless
 * the spread object is in dictionary mode. Deleting a key and putting it back makes it so, and changes nothing else.
 */
export function hastenNativeOptions({ cacheOptions }: Options): void {
  if (!SLOW_SPREAD) return;
  const { shared } = cacheOptions;
  delete cacheOptions.shared;
  cacheOptions.shared = shared;
}

const HTTP_INSTRUMENTATION = new Set(['outgoingRequest', 'httpsOutgoingRequest']);

/**
 * Steps past instrumentation-http. Even with its span suppressed, it would add as much CPU to a request as it does when
 * it traces one. Any other wrapper, such as a mock's or an agent's, is left alone.
 */
function uninstrumented(open: Open & { __original?: Open }): Open {
  return open.__original && HTTP_INSTRUMENTATION.has(open.name) ? open.__original : open;
}

/** Under TLS an unset option can override a default, and an unset `auth` is how got drops a URL's credentials. */
const isPlain = ({ protocol, username, password }: URL): boolean => protocol === 'http:' && !username && !password;

/** got hands Node a URL and some thirty unset options, all of which Node copies several times. */
function fewestOptions(url: URL, native: NativeRequestOptions, headers: OutgoingHttpHeaders): NativeRequestOptions {
  const fewest: Record<string, unknown> = {
    protocol: 'http:',
    hostname: addressOf(url),
    path: url.pathname + url.search,
  };
  // Without one, Node takes the agent's default port.
  if (url.port !== '') fewest.port = Number(url.port);
  for (const key in native) {
    const value = native[key as keyof NativeRequestOptions];
    if (value !== undefined) fewest[key] = value;
  }
  fewest.headers = headers;
  return fewest;
}
