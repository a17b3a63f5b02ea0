import { LRUCache } from 'lru-cache';
import type { DestinationSettings, NamedSettings } from '../config/destination-settings.js';
import { Destination, type Target } from '../policy/destination.js';
import { routeKey } from '../policy/route-key.js';
import type { DestinationSource } from '../telemetry/client-metrics.js';
import { realRuntime } from './runtime.js';

const MAX_ORIGINS = 2000;

export type ClientDestination = Destination & { readonly rules: DestinationSettings };

/** A client's destinations: the configured ones for good, and the most recently used of all others. */
export class Destinations implements DestinationSource {
  readonly #named = new Map<string, ClientDestination>();
  // Sized, not counted: with `max` the cache would allocate every slot up front, for each client.
  readonly #others = new LRUCache<string, ClientDestination>({ maxSize: MAX_ORIGINS, sizeCalculation: () => 1 });

  constructor(
    private readonly defaults: DestinationSettings,
    private readonly configured: ReadonlyMap<string, NamedSettings>,
  ) {}

  of(origin: string): ClientDestination {
    const named = this.configured.get(origin);
    const name = named?.name ?? origin;
    const known = named ? this.#named : this.#others;
    let destination = known.get(name);
    if (!destination) {
      destination = new Destination(name, named?.settings ?? this.defaults, realRuntime) as ClientDestination;
      known.set(name, destination);
    }
    return destination;
  }

  *all(): Iterable<Destination> {
    yield* this.#named.values();
    yield* this.#others.values();
  }
}

export class RequestTarget implements Target {
  #route: string | undefined;

  constructor(
    readonly destination: ClientDestination,
    readonly method: string,
    readonly url: URL,
  ) {}

  get route(): string {
    this.#route ??= routeKey(this.method, this.url.pathname);
    return this.#route;
  }
}
