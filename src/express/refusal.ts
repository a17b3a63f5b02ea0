import type { Request, RequestHandler, Response } from 'express';
import { formatRefused, HEADER } from '../headers/wire.js';
import { wholeMilliseconds, wholeSeconds } from '../headers/write-wait.js';
import type { RefusalReason } from '../policy/vocabulary.js';
import { Visit } from './visit.js';

// Not imported: on Node 22 and later, that also loads the WebSocket client, which takes as long as all of our code.
const { STATUS_CODES } = process.getBuiltinModule('node:http');

/** An RFC 9457 answer, serialised once, since in a flood refusing is most of what the process does. */
export interface Problem {
  readonly status: number;
  readonly body: string;
  readonly contentLength: string;
}

export function problem(status: number, detail: string, members?: Record<string, unknown>): Problem {
  const body = JSON.stringify({ type: 'about:blank', title: STATUS_CODES[status], status, detail, ...members });
  return { status, body, contentLength: String(Buffer.byteLength(body)) };
}

export interface Refusal {
  readonly reason: RefusalReason;
  readonly problem: Problem;
  readonly doNotRetry?: boolean;
}

/** Middleware before ours may have begun to describe a different body. */
const STALE_HEADERS = new Set([
  'content-encoding',
  'content-disposition',
  'content-range',
  'etag',
  'transfer-encoding',
]);

export function sendProblem(res: Response, { status, body, contentLength }: Problem, retryAfterMs?: number): void {
  for (const name of res.getHeaderNames()) if (STALE_HEADERS.has(name)) res.removeHeader(name);
  if (retryAfterMs !== undefined) {
    res.setHeader('Retry-After', String(wholeSeconds(retryAfterMs)));
    res.setHeader('Retry-After-Ms', String(wholeMilliseconds(retryAfterMs)));
  }
  res.setHeader('Cache-Control', 'no-store');
  res.setHeader('Content-Type', 'application/problem+json');
  res.setHeader('Content-Length', contentLength);
  res.statusCode = status;
  res.end(body);
}

/** Express leaves `req.route` behind when a route's handler passes the request on with next(). */
function followsAnotherRoute(req: Request, middleware: RequestHandler): boolean {
  const route: { stack: { handle: object }[] } | undefined = req.route;
  // A policy file's live middleware stands in for the one that it built last, and gives that as its value.
  return route !== undefined && !route.stack.some((layer) => layer.handle.valueOf() === middleware);
}

/** Records and sends a refusal by `middleware`, which must not then pass the request on. */
export function refuse(
  req: Request,
  res: Response,
  middleware: RequestHandler,
  refusal: Refusal,
  retryAfterMs: number | undefined,
): void {
  Visit.existing(res)?.judge('refused', refusal.reason);
  if (res.headersSent) return;

  // This header licenses the client to send a POST again, so it is left out whenever a handler may have run.
  if (!followsAnotherRoute(req, middleware)) {
    res.setHeader(HEADER.refused, formatRefused(refusal.reason, req.headers[HEADER.call]));
  }
  if (refusal.doNotRetry) res.setHeader(HEADER.shouldRetry, 'false');
  sendProblem(res, refusal.problem, retryAfterMs);
}
