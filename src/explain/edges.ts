import { inferRetries } from './infer-retries.js';
import {
  type Attempt,
  type Call,
  durationOf,
  firstOf,
  type Handler,
  lastOf,
  ROUNDING_MS,
  type WaitChooser,
} from './model.js';
import type { Edge } from './report.js';
import { isFailure, type Span } from './span.js';
import { count, entry, groupBy, largestFirst, quantile } from './tally.js';

const UNTRACED = '(untraced)';
/** Fewer failures than this say nothing of what a caller usually does. */
const USUAL = 5;

class EdgeTally {
  calls = 0;
  attempts = 0;
  failed = 0;
  rescued = 0;
  earlyRetries = 0;
  repeatedCalls = 0;
  hiddenRetries = 0;
  abandoned = 0;
  /** Failed calls after which the handler answered, and those after which it answered with success. */
  answeredAfter = 0;
  tolerated = 0;
  readonly evidence = new Set<Edge['evidence']>();
  readonly retriedAfter = new Map<string, number>();
  readonly stops = new Map<string, number>();
  readonly waits = new Map<WaitChooser, { count: number; totalMs: number }>();
  readonly firstWaitsMs: number[] = [];

  wait(chooser: WaitChooser, ms: number): void {
    const waits = entry(this.waits, chooser, () => ({ count: 0, totalMs: 0 }));
    waits.count++;
    waits.totalMs += Math.max(0, Math.round(ms));
  }

  toEdge(from: string, to: string): Edge {
    const { calls, attempts, failed, rescued, earlyRetries, repeatedCalls, hiddenRetries, abandoned } = this;
    const [evidence = 'mixed'] = this.evidence.size === 1 ? this.evidence : [];
    const waitAt = (share: number): number => Math.max(0, Math.round(quantile(this.firstWaitsMs, share)));
    return {
      from,
      to,
      // Every first attempt may have been lost, but the retries belong to some call.
      calls: Math.max(calls, 1),
      attempts,
      failed,
      rescued,
      evidence,
      retriedAfter: Object.fromEntries(largestFirst(this.retriedAfter)),
      waits: Object.fromEntries([...this.waits].sort((a, b) => b[1].totalMs - a[1].totalMs)),
      stops: Object.fromEntries(largestFirst(this.stops)),
      firstWaitMs: this.firstWaitsMs.length > 0 ? [waitAt(0.1), waitAt(0.5), waitAt(0.9)] : null,
      earlyRetries,
      repeatedCalls,
      hiddenRetries,
      abandoned,
    };
  }
}

function tallyRetry(edge: EdgeTally, before: Attempt, retry: Attempt, isFirst: boolean): void {
  const { outcome, owner, span } = before;
  count(edge.retriedAfter, isFailure(outcome) || outcome === 'rejected' ? outcome : 'other');
  if (owner) {
    const { waitSource, delayMs } = span.marks ?? {};
    if (owner.waits.length === 0 && waitSource && delayMs) edge.wait(waitSource, delayMs);
    return;
  }
  const gapMs = retry.span.startMs - span.endMs;
  const hintMs = span.marks?.retryAfterMs;
  if (isFirst) edge.firstWaitsMs.push(gapMs);
  if (hintMs) {
    const obeyed = gapMs >= hintMs * 0.95;
    if (!obeyed) edge.earlyRetries++;
    edge.wait(obeyed ? 'server' : 'backoff', gapMs);
  } else {
    // With no answer there was no Retry-After.
    edge.wait(span.status === 0 && outcome !== 'error' && outcome !== 'quota' ? 'backoff' : 'unknown', gapMs);
  }
}

/** The handler, or a call of its, outlasted the client's patience. */
function wasAbandoned({ outcome, span, served }: Attempt): boolean {
  if (outcome !== 'timeout' || !served?.span) return false;
  const leftAtMs = served.span.startMs + durationOf(span) * 1.1;
  return served.span.endMs > leftAtMs || served.requests.some((request) => request.span.endMs > leftAtMs);
}

/** Counts calls against attempts between each pair of services. */
export class Edges {
  readonly #tallies = new Map<string, Map<string, EdgeTally>>();

  #of(from: string, to: string): EdgeTally {
    const outgoing = entry(this.#tallies, from, () => new Map<string, EdgeTally>());
    return entry(outgoing, to, () => new EdgeTally());
  }

  addHandler(handler: Handler): void {
    for (const call of handler.calls) this.#addCall(call, handler);
    if (handler.calls.length > 1) this.#addRepeats(handler.calls.filter((call) => firstOf(call).owner));
  }

  #addCall(call: Call, handler: Handler): void {
    const edge = this.#of(call.from, call.to);
    const { attempts } = call;
    const { owner, span: first } = firstOf(call);
    const last = lastOf(call);
    // With no span around it, each attempt is a trace of its own, and the call was counted in the first.
    const continues = !owner && first.parentId === undefined && (first.marks?.resendCount ?? 0) > 0;
    if (!continues) edge.calls++;
    // The numbers show attempts whose spans were lost.
    edge.attempts += Math.max(attempts.length, owner ? last.span.attempt - first.attempt + 1 : 0);
    edge.hiddenRetries += call.hiddenRetries;
    edge.evidence.add(owner ? 'client' : 'inferred');

    attempts.forEach((attempt, index) => {
      if (index > 0) tallyRetry(edge, attempts[index - 1] as Attempt, attempt, index === 1);
      if (wasAbandoned(attempt)) edge.abandoned++;
    });
    // The service that a call was redirected to accounts for its waits and its end.
    if (last.outcome === 'redirect') return;
    for (const wait of owner?.waits ?? []) edge.wait(wait.marks?.waitSource ?? 'unknown', durationOf(wait));

    const retried = attempts.length > 1;
    if (last.outcome === 'ok' && retried) edge.rescued++;
    if (!isFailure(last.outcome) && (last.outcome === 'ok' || !retried)) return;
    edge.failed++;
    const recorded = owner?.span?.marks?.stopReason ?? last.span.marks?.stopReason;
    count(edge.stops, recorded ?? (retried ? 'gave-up' : 'not-retried'));

    // A handler whose caller has left may record 200 without having answered.
    const answered = handler.span?.kind === 'server' && handler.span.endMs + ROUNDING_MS >= last.span.endMs;
    if (!answered || handler.serves?.outcome === 'timeout') return;
    edge.answeredAfter++;
    if (handler.span?.outcome === 'ok') edge.tolerated++;
  }

  /** Finds a retry loop of the application's around stormbrake's own, by treating each whole call as one request. */
  #addRepeats(calls: readonly Call[]): void {
    for (const alike of groupBy(calls, (call) => `${firstOf(call).span.request} ${call.to}`).values()) {
      const [call] = alike;
      if (!call || alike.length === 1) continue;
      const wholes = alike.map((each): Attempt => {
        const last = lastOf(each);
        const { startMs, endMs } = last.owner?.span ?? { ...last.span, startMs: firstOf(each).span.startMs };
        return { ...last, span: { ...last.span, startMs, endMs, marks: undefined } };
      });
      this.#of(call.from, call.to).repeatedCalls += alike.length - inferRetries(wholes).length;
    }
  }

  /** A request whose caller sends no spans, but whose attempt number guard() recorded. */
  addUntraced(span: Span): void {
    const edge = this.#of(span.marks?.caller ?? UNTRACED, span.service);
    edge.evidence.add('server');
    edge.attempts++;
    if (span.attempt === 1) edge.calls++;
  }

  readonly isOptional = ({ from, to }: Call): boolean => {
    const { tolerated, answeredAfter } = this.#of(from, to);
    return tolerated >= USUAL && tolerated > answeredAfter / 4;
  };

  list(): Edge[] {
    const retries = ({ attempts, calls }: Edge): number => attempts - calls;
    return [...this.#tallies]
      .flatMap(([from, outgoing]) => [...outgoing].map(([to, tally]) => tally.toEdge(from, to)))
      .filter((edge) => edge.evidence !== 'server' || retries(edge) > 0)
      .sort((a, b) => retries(b) - retries(a) || b.calls - a.calls || (a.from + a.to < b.from + b.to ? -1 : 1));
  }
}
