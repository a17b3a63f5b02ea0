import type { OutgoingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import type { Request, Response } from 'express';
import { type Attempt, type Claims, readClaims } from '../headers/claims.js';
import { HEADER } from '../headers/wire.js';
import type { Admission, Priority, RefusalReason } from '../policy/vocabulary.js';
import { serverMetrics } from '../telemetry/server-metrics.js';
import { ServerSpan } from '../telemetry/server-span.js';
import { isTracing } from '../telemetry/tracer.js';
import { intercept } from './intercept.js';
import { whenClosed } from './response-end.js';

/** Told how a request ends. */
export interface Watcher {
  /** The answer is about to begin, and its headers can still be set. Called at most once, even after `left`. */
  answering(status: number): void;
  /** The caller hung up before any answer. */
  left(): void;
}

const VISIT = Symbol('stormbrake.visit');
type Visited = Response & { [VISIT]?: Visit };

const isRefusedHeader = (name: unknown): boolean => String(name).toLowerCase() === HEADER.refused;

/** `writeHead` takes headers as an object, a list of pairs, or a flat list of names and values. */
function withoutRefused(headers: OutgoingHttpHeaders | unknown[]): unknown {
  if (!Array.isArray(headers)) {
    return Object.fromEntries(Object.entries(headers).filter(([name]) => !isRefusedHeader(name)));
  }
  return headers.filter((item, index) => !isRefusedHeader(Array.isArray(item) ? item[0] : headers[index & ~1]));
}

/**
 * One request, as all of our middleware shares it. It holds the one verdict and the one span, and counts the request
 * once, however many guards and limiters it passes and in whatever order.
 */
export class Visit {
  /** Node unsets `req.socket` when `pipeline()` or `for await` gives up on the body. */
  readonly socket: Socket;
  readonly claims: Claims;
  readonly span: ServerSpan | undefined;
  attempt: Attempt;
  admission: Admission = 'admitted';
  reason: RefusalReason | undefined;
  readonly watchers: Watcher[] = [];
  #answered = false;
  #counted = false;
  #entered = false;
  #closed = false;

  private constructor(
    readonly req: Request,
    readonly res: Response,
  ) {
    this.socket = req.socket;
    this.claims = readClaims(req.headers);
    this.attempt = this.claims.attempt;
    this.span = ServerSpan.open(req);
    this.span?.identify(this.attempt, this.claims.caller, undefined);
    this.span?.verdict('admitted', undefined);

    intercept(res, 'writeHead', (writeHead, args) => {
      this.#answering(Number(args[0]), args);
      return writeHead.apply(res, args);
    });
    whenClosed(req, res, () => this.#close());
  }

  static of(req: Request, res: Visited): Visit {
    res[VISIT] ??= new Visit(req, res);
    return res[VISIT];
  }

  /** Undefined when no guard or SDK is looking, so that a limiter on its own keeps no record. */
  static ifObserved(req: Request, res: Visited): Visit | undefined {
    return res[VISIT] ?? (serverMetrics() || isTracing() ? Visit.of(req, res) : undefined);
  }

  static existing(res: Visited): Visit | undefined {
    return res[VISIT];
  }

  get gone(): boolean {
    return this.#closed || this.socket.destroyed;
  }

  identify(attempt: Attempt, priority: Priority): void {
    if (attempt.number > this.attempt.number) this.attempt = attempt;
    this.span?.identify(this.attempt, undefined, priority);
  }

  /** A refusal outranks what shadow mode would have refused, and of two alike the first stands. */
  judge(admission: Exclude<Admission, 'admitted'>, reason: RefusalReason): void {
    if (this.admission === 'refused' || this.admission === admission) return;
    this.admission = admission;
    this.reason = reason;
    this.span?.verdict(admission, reason);
  }

  /** Passes the request on, under its span. */
  proceed(next: () => void): void {
    // Only once: by the second time the application may have made a span of its own current.
    const span = this.#entered ? undefined : this.span;
    this.#entered = true;
    if (span) span.within(next);
    else next();
  }

  #answering(status: number, headArguments: unknown[]): void {
    if (this.#answered) return;
    this.#answered = true;

    // A handler that copies a dependency's answer would otherwise claim, by its header, never to have run.
    if (status >= 400 && this.admission !== 'refused' && !this.res.headersSent) {
      this.res.removeHeader(HEADER.refused);
      const headers = headArguments.at(-1);
      if (headers && typeof headers === 'object') {
        headArguments[headArguments.length - 1] = withoutRefused(headers as OutgoingHttpHeaders);
      }
    }
    for (const watcher of this.watchers) watcher.answering(status);
    this.#count();
  }

  #close(): void {
    if (this.#closed) return;
    this.#closed = true;
    const { req, res } = this;
    if (res.headersSent) this.#answering(res.statusCode, []);
    else if (!this.#answered) this.#left();
    this.#count();
    this.span?.end(req, res.headersSent ? res.statusCode : undefined);
  }

  #left(): void {
    // The handler works on, and Node skips writeHead on a closed response, so only end() shows that it has finished.
    intercept(this.res, 'end', (end, args) => {
      this.#answering(this.res.statusCode, []);
      return end.apply(this.res, args);
    });
    for (const watcher of this.watchers) watcher.left();
  }

  #count(): void {
    if (this.#counted) return;
    this.#counted = true;
    serverMetrics()?.countRequest(this.claims.caller, this.attempt.number > 1, this.admission, this.reason);
  }
}
