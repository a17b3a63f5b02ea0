import { NO_PAUSE_MS } from './infer-retries.js';
import type { Edge, Fault, StackedRetries } from './report.js';
import type { Failure } from './span.js';
import { counted, duration, figure, hopName, ratioOf } from './words.js';

/** Above this, retries are a load of their own. It is guard()'s default threshold, as attempts per call. */
const AMPLIFIED = 1.25;
/** Fewer retries than this show no pattern. */
const PATTERN = 5;
const NOTICEABLE_MS = 250;
const MAX_EDGES = 5;
const MAX_STACKS = 3;

const AT_ORIGIN: Record<Failure, (service: string) => string> = {
  error: (service) => `Look at ${service} first: its errors follow no failed call of its own.`,
  timeout: (service) =>
    `Look at ${service} first: its callers ran out of time, and no traced call of its own was slow.`,
  unreachable: (service) => `Look at ${service} first: it was down, or could not be reached.`,
  shed: (service) => `${service} was shedding load. Give it more capacity, or send it less.`,
  quota: (service) => `${service} was enforcing a quota, not failing. Send it less, or have the quota raised.`,
};

/** A client that keeps to a quota draws no refusals, so its waits are the only sign of one. */
export function isHeldByQuota({ waits: { pacing } }: Edge): boolean {
  return pacing !== undefined && pacing.count >= PATTERN && pacing.totalMs / pacing.count >= NOTICEABLE_MS;
}

function aboutStockClient(edge: Edge): (string | false)[] {
  const { from, to, calls, attempts, firstWaitMs, retriedAfter, earlyRetries } = edge;
  const retries = attempts - calls;
  const [lowMs = 0, usualMs = 0, highMs = 0] = firstWaitMs ?? [];
  const patterned = firstWaitMs !== null && edge.rescued + (edge.stops['gave-up'] ?? 0) >= PATTERN;
  return [
    attempts >= calls * AMPLIFIED &&
      retries >= PATTERN &&
      (edge.evidence === 'server'
        ? `${from} multiplied its load on ${to} by ${ratioOf(edge)}. Give that caller a retry budget.`
        : `Give ${from} a retry budget, as createClient() does: it multiplied its load on ${to} by ${ratioOf(edge)}, ` +
          `and ${counted(retries, 'retry', 'retries')} rescued ${counted(edge.rescued, 'call')}.`),
    patterned && usualMs < NO_PAUSE_MS && `${from} retries ${to} with no pause. Back off, with jitter.`,
    patterned &&
      usualMs >= NO_PAUSE_MS &&
      highMs - lowMs < usualMs / 5 &&
      `${from} waits about ${duration(usualMs)} before every first retry to ${to}, so calls that fail together ` +
        'come back together. Add jitter.',
    earlyRetries > 0 &&
      `${from} retried ${to} ${counted(earlyRetries, 'time')} before Retry-After had passed. Obey it.`,
    (retriedAfter.rejected ?? 0) >= PATTERN &&
      `${from} retries 4xx answers from ${to}, which another attempt will not change. Stop at the first.`,
  ];
}

function aboutEdge(edge: Edge): (string | false)[] {
  const { from, to, calls, retriedAfter, stops, abandoned, repeatedCalls, hiddenRetries } = edge;
  const throttled = retriedAfter.quota ?? 0;
  const held = (stops.budget ?? 0) + (stops['route-down'] ?? 0);
  const unsafe = stops['unsafe-write'] ?? 0;
  return [
    ...(edge.evidence === 'client' ? [] : aboutStockClient(edge)),
    isHeldByQuota(edge) &&
      `${from} has more to send than ${to} allows, so its calls wait their turn. ` +
        "Send less, mark what can wait with `priority: 'bulk'`, or have the limit raised.",
    repeatedCalls > 0 &&
      `${from} repeated ${counted(repeatedCalls, 'call')} to ${to} that stormbrake had given up on. ` +
        'Remove the retry loop around the client.',
    hiddenRetries > 0 &&
      `${to} got ${counted(hiddenRetries, 'retry', 'retries')} that the spans of ${from} do not show. ` +
        'Look for a retry setting in its HTTP library, or in a proxy between them.',
    throttled >= Math.max(PATTERN, calls / 10) &&
      `${from} retried ${figure(throttled)} quota refusals from ${to}. State the limit with createClient()'s ` +
        '`rate` or `maxConcurrent`, so that requests wait before they are sent.',
    abandoned >= PATTERN &&
      `${to} went on working for ${counted(abandoned, 'request')} that ${from} had stopped waiting for. ` +
        `Pass the deadline down, as createClient() and guard() do, or give ${from} a longer timeout.`,
    unsafe > 0 &&
      `${from} could not safely resend ${counted(unsafe, 'write')} to ${to}. ` +
        `If ${to} honours Idempotency-Key, set \`retryWrites: true\`.`,
    held > 0 && `Leave ${hopName(edge)} as it is: stormbrake held back the retries of ${counted(held, 'call')}.`,
  ];
}

function aboutStack({ outer, inner }: StackedRetries): string {
  return (
    `Retry in one layer only, next to the fault: keep ${hopName(inner)}, and stop ${outer.from} retrying what ` +
    `${inner.from} gave up on. With stormbrake in both, guard() in ${outer.to} tells it so.`
  );
}

/** What to change, the most useful first. */
export function adviceFor(
  origin: Fault | undefined,
  edges: readonly Edge[],
  stacks: readonly StackedRetries[],
): string[] {
  return [
    ...(origin ? [AT_ORIGIN[origin.kind](origin.service)] : []),
    ...stacks.slice(0, MAX_STACKS).map(aboutStack),
    ...edges
      .map((edge) => aboutEdge(edge).filter((line) => line !== false))
      .filter((lines) => lines.length > 0)
      .slice(0, MAX_EDGES)
      .flat(),
  ];
}
