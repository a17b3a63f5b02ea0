// Follows each failure down the trace to the service that had no failure of its own to blame.
import { type Attempt, type Call, durationOf, firstOf, type Handler, lastOf, ROUNDING_MS } from './model.js';
import { type Failure, isFailure, type Span } from './span.js';
import { count, groupBy, largestFirst } from './tally.js';

/** Where a failure began. Failures that were passed up from one share its Cause. */
export interface Cause {
  readonly service: string;
  readonly kind: Failure;
  /** The request that first showed it. */
  readonly span: Span;
}

export interface Blame {
  readonly cause: Cause;
  /** The nearest call beneath that retried on account of the same failure. */
  readonly retriedBelow: Call | undefined;
}

/** Says whether callers usually carry on when this call fails, as they do with a cache. */
export type IsOptional = (call: Call) => boolean;

/** More calls than this under a lost span are the work of many requests, and each failure would search them all. */
const MAX_DETACHED_CALLS = 100;

/** The failed call that a failed answer passed on: the last to end before it. */
function passedOn({ calls, span }: Handler, isOptional: IsOptional): Call | undefined {
  let found: Call | undefined;
  for (const call of calls) {
    const last = lastOf(call);
    if (!isFailure(last.outcome) || isOptional(call)) continue;
    if (span && last.span.kind === 'client' && last.span.endMs > span.endMs + ROUNDING_MS) continue;
    if (!found || last.span.endMs > lastOf(found).span.endMs) found = call;
  }
  return found;
}

/** The call that took most of `waitedMs`. Only the handler's own clock is read, so skew cannot mislead. */
function heldUpBy({ calls, span }: Handler, waitedMs: number): Call | undefined {
  const untilMs = span ? span.startMs + waitedMs : Infinity;
  const endOf = (call: Call): number => Math.min(lastOf(call).span.endMs, untilMs);
  const startOf = (call: Call): number => firstOf(call).span.startMs;
  const byService = groupBy(calls, (call) => call.to);
  const busyMs = new Map<string, number>();
  for (const [service, made] of byService) {
    let reachedMs = -Infinity;
    for (const call of made.sort((a, b) => startOf(a) - startOf(b))) {
      count(busyMs, service, Math.max(0, endOf(call) - Math.max(startOf(call), reachedMs)));
      reachedMs = Math.max(reachedMs, endOf(call));
    }
  }
  const [slowest] = largestFirst(busyMs);
  if (!slowest || slowest[1] <= waitedMs / 2) return undefined;
  return byService.get(slowest[0])?.reduce((a, b) => (endOf(b) - startOf(b) > endOf(a) - startOf(a) ? b : a));
}

/** Blames every request of one trace that failed or that another waited for, and every failed entry point. */
export function blameTrace(handlers: readonly Handler[], isOptional: IsOptional): Map<Attempt | Handler, Blame> {
  const blames = new Map<Attempt | Handler, Blame>();
  // The spans under a lost server span can still be told by their service.
  const detached = new Map(
    handlers
      .filter(({ span, calls }) => !span && calls.length <= MAX_DETACHED_CALLS)
      .map((handler) => [handler.service, handler]),
  );

  function culpritIn(handler: Handler | undefined, span: Span, kind: Failure): Call | undefined {
    if (!handler || kind === 'shed' || handler.span?.outcome === 'shed') return undefined;
    if (kind === 'timeout' || kind === 'unreachable') return heldUpBy(handler, durationOf(span));
    const passed = passedOn(handler, isOptional);
    if (passed || kind === 'quota') return passed;
    // A handler that ran out of time answers while its call is still open, or cancels it.
    const slow = heldUpBy(handler, durationOf(handler.span ?? span));
    const last = slow && lastOf(slow);
    const unanswered =
      last?.outcome === 'cancelled' || (last && last.span.endMs > (handler.span?.endMs ?? Infinity) + ROUNDING_MS);
    return unanswered ? slow : undefined;
  }

  function blame(start: Attempt | Handler, service: string, handler: Handler | undefined, span: Span, kind: Failure) {
    const path: { key: Attempt | Handler; culprit: Call | undefined }[] = [];
    const onPath = new Set<Attempt | Handler>();
    let at = { key: start, service, handler, span, kind };
    while (!blames.has(at.key)) {
      onPath.add(at.key);
      const culprit = culpritIn(at.handler, at.span, at.kind);
      const next = culprit && (culprit.attempts.findLast(({ outcome }) => isFailure(outcome)) ?? lastOf(culprit));
      if (!culprit || !next || onPath.has(next)) {
        blames.set(at.key, { cause: { service: at.service, kind: at.kind, span: at.span }, retriedBelow: undefined });
        break;
      }
      path.push({ key: at.key, culprit });
      at = {
        key: next,
        service: culprit.to,
        handler: next.served ?? detached.get(culprit.to),
        span: next.span,
        // It was answered in the end, but too late for someone above.
        kind: isFailure(next.outcome) ? next.outcome : 'timeout',
      };
    }
    let below = blames.get(at.key) as Blame;
    for (const { key, culprit } of path.reverse()) {
      below = {
        cause: below.cause,
        retriedBelow: culprit && culprit.attempts.length > 1 ? culprit : below.retriedBelow,
      };
      blames.set(key, below);
    }
  }

  for (const handler of handlers) {
    const { span } = handler;
    if (span && !handler.serves && (span.kind === 'server' || span.kind === 'consumer') && isFailure(span.outcome)) {
      blame(handler, handler.service, handler, span, span.outcome);
    }
    for (const { to, attempts } of handler.calls) {
      for (const attempt of attempts) {
        const { outcome, served } = attempt;
        if (isFailure(outcome)) blame(attempt, to, served ?? detached.get(to), attempt.span, outcome);
      }
    }
  }
  return blames;
}
