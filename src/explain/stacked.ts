import type { Blame } from './blame.js';
import type { Attempt, Call, Handler } from './model.js';
import type { StackedRetries } from './report.js';
import { entry, groupBy } from './tally.js';

type Tally = { -readonly [Key in keyof StackedRetries]: StackedRetries[Key] };

const hopKey = ({ from, to }: Call): string => `${from}\n${to}`;

/** Finds calls that were retried for a failure that a call beneath them had already retried. */
export class Stacks {
  readonly #found = new Map<string, Tally>();

  add(outer: Call, blames: ReadonlyMap<Attempt | Handler, Blame>): void {
    if (outer.attempts.length < 2) return;
    const below = outer.attempts.map((attempt) => blames.get(attempt)?.retriedBelow);
    const retriedAgain = new Set(below.slice(0, -1));
    for (const [key, calls] of groupBy(new Set(below.filter((call) => call !== undefined)), hopKey)) {
      const inner = calls.find((call) => retriedAgain.has(call));
      if (!inner) continue;
      const tally = entry(this.#found, `${hopKey(outer)}\n${key}`, () => ({
        outer: { from: outer.from, to: outer.to },
        inner: { from: inner.from, to: inner.to },
        calls: 0,
        worstAttempts: 0,
      }));
      tally.calls++;
      const attempts = calls.reduce((sum, call) => sum + call.attempts.length, 0);
      tally.worstAttempts = Math.max(tally.worstAttempts, attempts);
    }
  }

  list(): StackedRetries[] {
    return [...this.#found.values()].sort((a, b) => b.calls - a.calls);
  }
}
