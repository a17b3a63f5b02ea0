// Tells retries from other repeats, for clients that do not say which is which.
import { type Attempt, durationOf, ROUNDING_MS } from './model.js';
import { isFailure } from './span.js';
import { quantile } from './tally.js';

/** A request repeated after longer than this is new work. */
const MAX_WAIT_MS = 300_000;
/** Below this, requests are sent back to back. */
export const NO_PAUSE_MS = 10;
/** Answers that clients rightly ask again after: with a credential, or until something exists or is free. */
const ASKED_AGAIN = new Set([0, 401, 404, 407, 409, 412, 423, 425]);

/** How a loop or a poll spaces its requests when nothing has failed. */
interface Rhythm {
  readonly gapMs: number;
  readonly periodMs: number;
}

const gapBetween = (before: Attempt, after: Attempt): number => after.span.startMs - before.span.endMs;
const periodBetween = (before: Attempt, after: Attempt): number => after.span.startMs - before.span.startMs;
export const endedAt = ({ span }: Attempt): number => span.endMs - Math.min(ROUNDING_MS, durationOf(span) / 2);
const near = (ms: number, usualMs: number): boolean => Math.abs(ms - usualMs) <= Math.max(NO_PAUSE_MS, usualMs / 10);

const invitesRetry = ({ outcome, span }: Attempt): boolean =>
  isFailure(outcome) || outcome === 'cancelled' || (outcome === 'rejected' && !ASKED_AGAIN.has(span.status));

function keepsRhythm(before: Attempt, request: Attempt, { gapMs, periodMs }: Rhythm): boolean {
  const gap = gapBetween(before, request);
  // Back to back, only requests that may differ unseen are a loop over items.
  if (gapMs < NO_PAUSE_MS) return request.span.opaque && gap < NO_PAUSE_MS;
  return near(gap, gapMs) || near(periodBetween(before, request), periodMs);
}

/** The copy that lost a race is cancelled as the winner ends, and that is no failure. */
function forgiveHedges(byEnd: readonly Attempt[]): Set<Attempt> {
  const losers = new Set<Attempt>();
  byEnd.forEach((request, index) => {
    if (request.span.status !== 0 || (request.outcome !== 'cancelled' && request.outcome !== 'unreachable')) return;
    const beaten = byEnd
      .slice(Math.max(0, index - 3), index + 2)
      .some(
        ({ outcome, span }) =>
          outcome === 'ok' &&
          Math.abs(request.span.endMs - span.endMs) < NO_PAUSE_MS &&
          Math.min(request.span.endMs, span.endMs) - Math.max(request.span.startMs, span.startMs) > ROUNDING_MS,
      );
    if (!beaten) return;
    request.outcome = 'cancelled';
    losers.add(request);
  });
  return losers;
}

/** Gives each request to the oldest failure that had ended before it began and has no retry yet. */
function match(byStart: readonly Attempt[], byEnd: readonly Attempt[], losers: Set<Attempt>, rhythm?: Rhythm) {
  const chainOf = new Map<Attempt, Attempt[]>();
  const chains: Attempt[][] = [];
  const unprovoked: [Attempt, Attempt][] = [];
  const failed: Attempt[] = [];
  let oldest = 0;
  let ended = 0;
  let latest: Attempt | undefined;

  for (const request of byStart) {
    for (let next = byEnd[ended]; next && chainOf.has(next); next = byEnd[++ended]) {
      if (endedAt(next) > request.span.startMs) break;
      latest = next;
      if (invitesRetry(next) && !losers.has(next)) failed.push(next);
    }
    while (oldest < failed.length && gapBetween(failed[oldest] as Attempt, request) > MAX_WAIT_MS) oldest++;

    const declared = (request.span.marks?.resendCount ?? 0) > 0;
    let cause = failed[oldest];
    if (!cause) {
      if (latest) unprovoked.push([latest, request]);
      if (declared && latest?.outcome === 'rejected' && chainOf.get(latest)?.at(-1) === latest) cause = latest;
    } else if (!declared && latest && isNewWork(latest, request, rhythm)) {
      if (failed.at(-1) === latest) failed.pop();
      cause = undefined;
    } else oldest++;

    const chain = (cause && chainOf.get(cause)) ?? [];
    if (chain.push(request) === 1) chains.push(chain);
    chainOf.set(request, chain);
  }
  return { chains, unprovoked };
}

function isNewWork(latest: Attempt, request: Attempt, rhythm: Rhythm | undefined): boolean {
  if (request.span.marks?.resendCount === 0) return true;
  // One bad item in a batch is followed at once by the next item.
  if (latest.outcome === 'rejected' && gapBetween(latest, request) < NO_PAUSE_MS) return true;
  return rhythm !== undefined && keepsRhythm(latest, request, rhythm);
}

/** Splits one handler's look-alike requests into calls. Requests that overlap are fan-out or hedges, never retries. */
export function inferRetries(requests: Attempt[]): Attempt[][] {
  if (requests.length === 1) return [requests];
  const byStart = requests.toSorted((a, b) => a.span.startMs - b.span.startMs);
  const byEnd = requests.toSorted((a, b) => endedAt(a) - endedAt(b));
  const losers = forgiveHedges(byEnd);
  const { chains, unprovoked } = match(byStart, byEnd, losers);
  if (unprovoked.length < 2 || chains.length === requests.length) return chains;

  const usual = (between: typeof gapBetween): number =>
    quantile(
      unprovoked.map(([before, after]) => between(before, after)),
      0.5,
    );
  return match(byStart, byEnd, losers, { gapMs: usual(gapBetween), periodMs: usual(periodBetween) }).chains;
}
