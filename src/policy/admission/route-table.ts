import { RouteLoad } from './route-load.js';

const MAX_ROUTES = 64;
const MAX_CANDIDATES = 256;
const SIGHTINGS = 16;
const IDLE_MS = 60_000;

/** The routes of a lane. Rare ones share an entry, so that paths which never repeat cannot push out the busy ones. */
export class RouteTable {
  readonly #routes = new Map<string, RouteLoad>();
  readonly #sightings = new Map<string, number>();
  readonly #rare = new RouteLoad(true);
  #prunedAtMs = -Infinity;

  all(): RouteLoad[] {
    return [this.#rare, ...this.#routes.values()];
  }

  get(key: string, nowMs: number): RouteLoad {
    const route = this.#routes.get(key) ?? this.#sight(key, nowMs);
    route.lastSeenAtMs = nowMs;
    return route;
  }

  #sight(key: string, nowMs: number): RouteLoad {
    if (this.#routes.size >= MAX_ROUTES) this.#prune(nowMs);
    if (this.#routes.size >= MAX_ROUTES) return this.#rare;

    const sightings = (this.#sightings.get(key) ?? 0) + 1;
    const { limited, flow } = this.#rare;
    // A new entry knows nothing: its requests would get round a limit, or bring back one that was a mistake.
    if (sightings < SIGHTINGS || limited || flow.strain || flow.acquittal.stands(nowMs)) {
      if (this.#sightings.size >= MAX_CANDIDATES) this.#sightings.clear();
      this.#sightings.set(key, sightings);
      return this.#rare;
    }
    this.#sightings.delete(key);
    const route = new RouteLoad();
    this.#routes.set(key, route);
    return route;
  }

  #prune(nowMs: number): void {
    if (nowMs - this.#prunedAtMs < IDLE_MS) return;
    this.#prunedAtMs = nowMs;
    for (const [key, route] of this.#routes) if (nowMs - route.lastSeenAtMs > IDLE_MS) this.#routes.delete(key);
  }
}
