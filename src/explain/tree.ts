import { childrenOf, type LinkedTrace } from './link.js';
import { type Attempt, durationOf, type Handler, type Owner } from './model.js';
import { isFailure, type Outcome, type Span } from './span.js';
import { entry } from './tally.js';

/** Less than this is rounding: the JavaScript SDK starts spans on whole milliseconds. */
const SKEW_MS = 5;
const NO_CALLS = [] as const;

export interface Tree {
  /** Every caller comes before the handlers that served it. */
  readonly handlers: Handler[];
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

function send(handler: Handler, span: Span, owner: Owner | undefined): Attempt {
  const request = { span, outcome: span.outcome, owner, served: undefined };
  // Most handlers send one, and the first push onto an empty array reserves room for seventeen.
  if (handler.requests.length === 0) handler.requests = [request];
  else handler.requests.push(request);
  return request;
}

/** Finds the handlers of one trace and the requests that each sent. */
export function buildTree({ roots }: LinkedTrace): Tree {
  const handlers: Handler[] = [];
  const missing = new Map<string, Handler>();
  const lostOwners = new Map<string | undefined, Owner>();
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
      request = send(caller, span, undefined);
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

  // Not recursive: a trace may be deeper than the call stack.
  function walk(root: Span): void {
    const pending: Place[] = [
      { span: root, parent: undefined, handler: undefined, request: undefined, owner: undefined },
    ];
    for (let place = pending.pop(); place; place = pending.pop()) {
      const { span } = place;
      const handler = handlerOf(place);
      const below = childrenOf(span);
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
          request = send(handler, span, span.attempt > 0 ? owner : undefined);
        }
      }
      for (const child of below) pending.push({ span: child, parent: span, handler, request, owner });
    }
  }

  for (const root of roots) walk(root);
  orphans += Math.max(0, handlers.filter(({ span, serves }) => span?.kind === 'server' && !serves).length - 1);
  return { handlers, orphans, skewed };
}
