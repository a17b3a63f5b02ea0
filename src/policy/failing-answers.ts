import { LRUCache } from 'lru-cache';
import { SlidingShare } from './sliding-share.js';

const WINDOW_MS = 1000;
const FAILING_SHARE = 0.5;
/** One or two errors on a quiet service are not distress. */
const MIN_FAILURES = 3;
const MAX_ROUTES = 256;

/** Whether the handlers are failing: half of the last second's answers were 5xx, and the route has not come back. */
export class FailingAnswers {
  readonly #answers = new SlidingShare(WINDOW_MS);
  /** Routes whose newest answer was good, with the time at which that request started. */
  readonly #working = new LRUCache<string, number>({ max: MAX_ROUTES });

  /** `request.route` is read only while something is failing, so it may be worked out on demand. */
  record(request: { readonly route: string }, failed: boolean, startedAtMs: number, nowMs: number): void {
    this.#answers.add(failed, nowMs);
    if (this.#answers.marked(nowMs) === 0) return;

    // A slow failure that began before the good answer did is old news, not a relapse.
    const { route } = request;
    if (startedAtMs < (this.#working.get(route) ?? -Infinity)) return;
    if (failed) this.#working.delete(route);
    else this.#working.set(route, startedAtMs);
  }

  /**
   * One good answer clears its route at once. Clients that parked their retries release them on that same answer,
   * while the last second is still mostly failures, and refusing them would undo the recovery.
   */
  affects(request: { readonly route: string }, nowMs: number): boolean {
    const failing = this.#answers.marked(nowMs) >= MIN_FAILURES && this.#answers.share(nowMs) >= FAILING_SHARE;
    return failing && !this.#working.has(request.route);
  }
}
