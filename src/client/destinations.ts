import type { Options } from 'got';
import type { DestinationSettings, NamedSettings } from '../config/destination-settings.js';
import { Destination, type Target } from '../policy/destination.js';
import { growingLru } from '../policy/lru.js';
import { routeKey } from '../policy/route-key.js';
import type { Store } from '../stores/store.js';
import type { DestinationSource } from '../telemetry/client-metrics.js';
import { partitionOf } from './partition.js';
import { realRuntime } from './runtime.js';
import { sharedState } from './shared-state.js';

const MAX_ORIGINS = 2000;

export type ClientDestination = Destination & { readonly rules: DestinationSettings };

/** A client's destinations: the configured ones for good, and the most recently used of all others. */
export class Destinations implements DestinationSource {
  readonly #named = new Map<string, ClientDestination>();
  readonly #others = growingLru<ClientDestination>(MAX_ORIGINS);

  constructor(
    private readonly defaults: DestinationSettings,
    private readonly configured: ReadonlyMap<string, NamedSettings>,
    private readonly store: Store | undefined,
  ) {}

  of(origin: string): ClientDestination {
    const named = this.configured.get(origin);
    const name = named?.name ?? origin;
    const known = named ? this.#named : this.#others;
    let destination = known.get(name);
    if (!destination) {
      const settings = named?.settings ?? this.defaults;
      const shared = this.store && sharedState(this.store, name, settings);
      destination = new Destination(name, settings, realRuntime, shared) as ClientDestination;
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
  readonly method: string;
  readonly url: URL;
  #route: string | undefined;
  #partition: string | undefined;

  constructor(
    readonly destination: ClientDestination,
    private readonly options: Options,
  ) {
    this.method = options.method;
    this.url = options.url as URL;
  }

  /** A function of the user's may throw, so it is asked before each request, where that fails the call cleanly. */
  settlePartition(): void {
    if (this.destination.rules.partition) void this.partition;
  }

  get partition(): string {
    this.#partition ??= partitionOf(this.options, this.destination.rules.partition);
    return this.#partition;
  }

  get route(): string {
    this.#route ??= routeKey(this.method, this.url.pathname);
    return this.#route;
  }
}
