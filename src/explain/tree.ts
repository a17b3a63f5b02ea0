import { type Attempt, durationOf, type Handler, type Owner } from './model.js';
import { isFailure, type Outcome, type Span } from './span.js';
import { entry } from './tally.js';

/** Less than this is rounding: the JavaScript SDK starts spans on whole milliseconds. */
const SKEW_MS = 5;
const NO_SPANS: readonly Span[] = [];
const NO_CALLS = [] as const;

export interface Tree {
  /** Every caller comes before the handlers that served it. */
  readonly handlers: Handler[];
  readonly duplicates: number;
  readonly orphans: number;
  readonly skewed: boolean;
}

interface Place {
  readonly span: Span;
  readonly parent: Span | undefined;
  readonly handler: Handler | undefined;
  /** The nearest request above, in the same handler. */
  readonly request: Attempt | undefined;
  readonly owner: Owner | undefined;
}

/** Links each span to its parent, dropping repeats. */
function link(spans: readonly Span[]): { unique: Span[]; children: Map<Span | undefined, Span[]> } {
  const byId = new Map<string, Span>();
  // Zipkin's instrumentations give the two ends of a request one id.
  const servers = new Map<string, Span>();
  const unique = spans.filter((span) => {
    const seen = span.kind === 'server' ? servers : byId;
    return !seen.has(span.id) && seen.set(span.id, span);
  });
  const children = new Map<Span | undefined, Span[]>();
  for (const span of unique) {
    const twin = span.kind === 'server' ? byId.get(span.id) : undefined;
    const parent = twin ?? (span.parentId ? (servers.get(span.parentId) ?? byId.get(span.parentId)) : undefined);
    entry(children, parent, () => []).push(span);
  }
  return { unique, children };
}

const crosses = (parent: Span, child: Span): boolean =>
  child.kind === 'server' || child.kind === 'consumer' || child.service !== parent.service;

/** An SDK's span around its own HTTP requests, or a second instrumentation's. The inner spans are the attempts. */
function wrapsRequests(span: Span, children: readonly Span[]): boolean {
  if (span.attempt > 0 || children.some((child) => crosses(span, child))) return false;
  return children.some((child) => child.kind === 'client' && child.startMs + durationOf(child) / 2 <= span.endMs);
}

/** A client that records no status has still been answered, or has given up, as the server's span shows. */
function outcomeSeenFromBothEnds(client: Span, outcome: Outcome, server: Span): Outcome {
  if (server.outcome === 'shed' && isFailure(outcome)) return 'shed';
  if (client.status !== 0 || client.attempt > 0 || server.kind !== 'server') return outcome;
  const outlived = durationOf(server) > durationOf(client) * 1.1 + SKEW_MS;
  if (outcome === 'unreachable') return outlived ? 'timeout' : outcome;
  if (outcome !== 'ok') return outcome;
  if (outlived && server.status !== 0) return 'cancelled';
  return server.status === 0 ? outcome : server.outcome;
}

/** Finds the handlers of one trace and the requests that each sent. */
export function buildTree(spans: readonly Span[]): Tree {
  const { unique, children } = link(spans);
  const handlers: Handler[] = [];
  const missing = new Map<string, Handler>();
  const lostOwners = new Map<string | undefined, Owner>();
  const visited = new Set<Span>();
  let orphans = 0;
  let skewed = false;

  function open(service: string, span: Span | undefined, shiftMs = 0, serves?: Attempt): Handler {
    const handler = { service, span, shiftMs, serves, requests: [], calls: NO_CALLS };
    handlers.push(handler);
    return handler;
  }

  function serve(span: Span, parent: Span, caller: Handler, sent: Attempt | undefined): Handler {
    let request = sent;
    if (!request && span.kind === 'server' && span.service !== caller.service) {
      request = { span, outcome: span.outcome, owner: undefined, served: undefined };
      caller.requests.push(request);
    }
    const early = span.startMs < parent.startMs - SKEW_MS;
    // A request that timed out may well reach its handler after the client has left.
    const late = sent !== undefined && sent.span.status !== 0 && span.startMs > parent.endMs + SKEW_MS;
    skewed ||= early || late;
    const shiftMs = caller.shiftMs + (early || late ? parent.startMs - span.startMs : 0);
    const handler = open(span.service, span, shiftMs, request);
    if (request && !request.served) {
      request.served = handler;
      request.outcome = outcomeSeenFromBothEnds(request.span, request.outcome, span);
    } else if (request && span.kind === 'server') {
      request.alsoServed ??= [];
      request.alsoServed.push(handler);
    }
    return handler;
  }

  function handlerOf({ span, parent, handler, request }: Place): Handler {
    if (parent && handler) return crosses(parent, span) ? serve(span, parent, handler, request) : handler;
    if (span.parentId === undefined || span.kind === 'server' || span.kind === 'consumer') {
      return open(span.service, span);
    }
    orphans++;
    // stormbrake's spans name their call, so they need no common parent to be told apart.
    const key = span.attempt > 0 || span.marks?.waitSource || span.marks?.attempts ? '' : span.parentId;
    return entry(missing, `${key} ${span.service}`, () => open(span.service, undefined));
  }

  // A queue, not recursion: a trace may be deeper than the stack.
  function walk(root: Span): void {
    const queue: Place[] = [
      { span: root, parent: undefined, handler: undefined, request: undefined, owner: undefined },
    ];
    for (const place of queue) {
      const { span } = place;
      if (visited.has(span)) continue;
      visited.add(span);
      const handler = handlerOf(place);
      const below = children.get(span) ?? NO_SPANS;
      let { request, owner } = place;
      if (handler !== place.handler) {
        request = undefined;
        owner = undefined;
      }
      const isWait = span.kind === 'internal' && span.marks?.waitSource !== undefined;
      if (isWait || (span.kind === 'client' && span.attempt > 0)) {
        owner ??= entry(lostOwners, span.parentId, () => ({ span: undefined, waits: [] }));
      }
      if (isWait) owner?.waits.push(span);
      else if (span.kind === 'internal' && span.marks?.attempts !== undefined) owner = { span, waits: [] };
      else if (span.kind === 'client' && !wrapsRequests(span, below)) {
        // A second instrumentation's span under stormbrake's is the same request.
        if (!request?.owner || span.attempt > 0) {
          request = { span, outcome: span.outcome, owner: span.attempt > 0 ? owner : undefined, served: undefined };
          handler.requests.push(request);
        }
      }
      for (const child of below) queue.push({ span: child, parent: span, handler, request, owner });
    }
  }

  for (const root of children.get(undefined) ?? NO_SPANS) walk(root);
  // What is left has a cycle among its parents.
  for (const span of unique) if (!visited.has(span)) walk(span);
  orphans += Math.max(0, handlers.filter(({ span, serves }) => span?.kind === 'server' && !serves).length - 1);
  return { handlers, duplicates: spans.length - unique.length, orphans, skewed };
}
