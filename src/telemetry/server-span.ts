import type { IncomingMessage } from 'node:http';
import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  propagation,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import type { Attempt } from '../headers/claims.js';
import { redactQuery } from '../headers/redact.js';
import type { Admission, Priority, RefusalReason } from '../policy/vocabulary.js';
import { methodInName, setMethod } from './http-method.js';
import { ATTRIBUTE, CONVENTION } from './names.js';
import { nameByRoute, type Routed } from './route-name.js';
import { currentTracer, isTracing } from './tracer.js';

// instrumentation-http keeps its span here, where it is found even while a middleware's span is the active one.
const RPC_METADATA = createContextKey('OpenTelemetry SDK Context Key RPC_METADATA');

function existingSpan(active: Context): Span | undefined {
  const recorded = (active.getValue(RPC_METADATA) as { span?: Span } | undefined)?.span;
  const span: (Span & { kind?: SpanKind }) | undefined = trace.getSpan(active);
  return recorded ?? (span?.kind === SpanKind.SERVER ? span : undefined);
}

export type TracedRequest = IncomingMessage & {
  readonly method: string;
  readonly protocol: string;
  readonly baseUrl: string;
  readonly path: string;
  readonly originalUrl: string;
};

function requestAttributes(request: TracedRequest): Attributes {
  const attributes: Attributes = {
    [CONVENTION.urlPath]: request.baseUrl + request.path,
    [CONVENTION.urlScheme]: request.protocol === 'https' ? 'https' : 'http',
    [CONVENTION.protocolVersion]: request.httpVersion,
  };
  setMethod(attributes, request.method);
  const queryAt = request.originalUrl.indexOf('?');
  if (queryAt >= 0) attributes[CONVENTION.urlQuery] = redactQuery(request.originalUrl.slice(queryAt + 1));
  return attributes;
}

/** The SERVER span of one request: the server's own, or one of ours if it has none. */
export class ServerSpan {
  private constructor(
    private readonly span: Span,
    /** Set only when the span is ours. */
    private readonly ownContext?: Context,
  ) {}

  static open(request: TracedRequest): ServerSpan | undefined {
    if (!isTracing()) return undefined;
    const active = context.active();
    const existing = existingSpan(active);
    if (existing) return existing.isRecording() ? new ServerSpan(existing) : undefined;

    // Any other active span is whatever was current when the server began to listen, and no parent of this request.
    const parent = propagation.extract(trace.deleteSpan(active), request.headers);
    const attributes = requestAttributes(request);
    const span = currentTracer().startSpan(methodInName(request.method), { kind: SpanKind.SERVER, attributes }, parent);
    return new ServerSpan(span, trace.setSpan(parent, span));
  }

  /** Makes a span of ours the parent of whatever `work` does. */
  within(work: () => void): void {
    if (this.ownContext) context.with(this.ownContext, work);
    else work();
  }

  identify(attempt: Attempt, caller: string | undefined, priority: Priority | undefined): void {
    if (!this.span.isRecording()) return;
    this.span.setAttribute(ATTRIBUTE.attempt, attempt.number);
    if (attempt.number > 1 && attempt.source) this.span.setAttribute(ATTRIBUTE.retrySource, attempt.source);
    if (caller) this.span.setAttribute(ATTRIBUTE.caller, caller);
    if (priority) this.span.setAttribute(ATTRIBUTE.priority, priority);
  }

  verdict(admission: Admission, reason: RefusalReason | undefined): void {
    this.#set(ATTRIBUTE.admission, admission);
    if (reason) this.#set(ATTRIBUTE.refusalReason, reason);
  }

  retryRatio(ratio: number): void {
    this.#set(ATTRIBUTE.retryRatio, Math.round(ratio * 1000) / 1000);
  }

  held(queueMs: number): void {
    this.#set(ATTRIBUTE.queueMs, Math.round(queueMs));
  }

  idempotency(result: string): void {
    this.#set(ATTRIBUTE.idempotency, result);
  }

  doNotRetry(): void {
    this.#set(ATTRIBUTE.doNotRetry, true);
  }

  /** Ends the span if it is ours. `status` is undefined when the caller left before any answer. */
  end(request: Routed, status: number | undefined): void {
    if (!this.ownContext) return;
    nameByRoute(this.span, request);
    if (status !== undefined) this.span.setAttribute(CONVENTION.statusCode, status);
    if (status !== undefined && status >= 500) {
      this.span.setAttribute(CONVENTION.errorType, String(status)).setStatus({ code: SpanStatusCode.ERROR });
    }
    this.span.end();
  }

  // A handler may answer after its caller has left and the span has ended, and the SDK warns about each such write.
  #set(name: string, value: string | number | boolean): void {
    if (this.span.isRecording()) this.span.setAttribute(name, value);
  }
}
