import {
  type Attributes,
  type Context,
  context,
  isSpanContextValid,
  propagation,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { addressOf, portOf } from '../headers/authority.js';
import { redactUrl } from '../headers/redact.js';
import type { Hint } from '../headers/verdict.js';
import type { Call, CallObserver } from '../policy/call.js';
import type { Decision } from '../policy/decide.js';
import type { Destination } from '../policy/destination.js';
import type { AttemptClass, StopReason, WaitSource } from '../policy/vocabulary.js';
import type { Wait } from '../policy/waits.js';
import { clientMetrics } from './client-metrics.js';
import { methodInName, setMethod } from './http-method.js';
import { ATTRIBUTE, CONVENTION, callSpanName, waitSpanName } from './names.js';
import { Suppression } from './suppression.js';
import { currentTracer } from './tracer.js';

export interface RequestStart {
  readonly method: string;
  readonly url: URL;
  readonly destination: Destination;
  /** Another instrumentation times this request too, so http.client.request.duration is left to it. */
  readonly timedElsewhere: boolean;
}

export interface RequestEnd {
  readonly atMs: number;
  readonly status: number | undefined;
  readonly httpVersion: string | undefined;
  readonly errorType?: string | undefined;
}

export interface AttemptEnd {
  readonly class: AttemptClass;
  readonly hint: Hint | undefined;
  readonly decision: Decision;
}

/** The spans and metrics of one call. With no SDK registered, every method returns almost at once. */
export class CallTrace implements CallObserver {
  readonly #metrics = clientMetrics();
  readonly #tracer = currentTracer();
  readonly #caller: Context = context.active();
  readonly #span: Span;
  /** Undefined when nothing is tracing. */
  readonly #context: Context | undefined;
  #request: { start: RequestStart; atMs: number; span: Span | undefined } | undefined;
  #requests = 0;
  #wouldStop: StopReason | undefined;

  constructor(
    method: string,
    private readonly destination: Destination,
  ) {
    this.#span = this.#tracer.startSpan(callSpanName(methodInName(method)), undefined, this.#caller);
    if (isSpanContextValid(this.#span.spanContext())) this.#context = trace.setSpan(this.#caller, this.#span);
    this.#metrics?.of(destination);
  }

  /** Starts one request's CLIENT span and writes its trace headers. */
  startRequest(start: RequestStart, call: Call, headers: Record<string, unknown>, baggage: boolean): void {
    const resendCount = this.#requests++;
    let span: Span | undefined;
    if (this.#context) {
      const { method, url } = start;
      const attributes: Attributes = {
        [CONVENTION.serverAddress]: addressOf(url),
        [CONVENTION.serverPort]: portOf(url),
        [CONVENTION.urlFull]: redactUrl(url),
        [ATTRIBUTE.attempt]: call.attempts,
      };
      setMethod(attributes, method);
      if (resendCount > 0) attributes[CONVENTION.resendCount] = resendCount;
      if (call.probing) attributes[ATTRIBUTE.probe] = true;
      if (this.#wouldStop) attributes[ATTRIBUTE.wouldStop] = this.#wouldStop;
      this.#wouldStop = undefined;
      span = this.#tracer.startSpan(methodInName(method), { kind: SpanKind.CLIENT, attributes }, this.#context);
      const carried = trace.setSpan(this.#context, span);
      propagation.inject(baggage ? carried : propagation.deleteBaggage(carried), headers);
    }
    this.#request = { start, atMs: performance.now(), span };
  }

  /** Runs `open`, which makes the request, so that no other instrumentation traces it again. */
  alone<Request>(open: () => Request): Request {
    if (!this.#context) return open();
    const suppression = new Suppression(this.#caller);
    const lift = (): void => suppression.lift();
    let request: Request | undefined;
    try {
      request = context.with(suppression, open);
      return request;
    } finally {
      // With http2, the request is made only once the protocol has been negotiated.
      if (request instanceof Promise) request.then(lift, lift);
      else lift();
    }
  }

  /** Ends the request's span. Without `attempt` it was a redirect, and the attempt goes on. */
  endRequest(end: RequestEnd, call: Call, attempt?: AttemptEnd): void {
    const request = this.#request;
    if (!request) return;
    this.#request = undefined;
    const { start, span } = request;
    const { status, errorType } = end;

    if (this.#metrics) {
      if (attempt) this.#metrics.attempt(start.destination, call.attempts > 1, attempt.class);
      const sample = {
        method: start.method,
        address: addressOf(start.url),
        port: portOf(start.url),
        status,
        errorType,
      };
      if (!start.timedElsewhere) this.#metrics.request(sample, end.atMs - request.atMs);
    }
    if (span?.isRecording()) {
      if (status !== undefined) span.setAttribute(CONVENTION.statusCode, status);
      if (end.httpVersion) span.setAttribute(CONVENTION.protocolVersion, end.httpVersion.replace('2.0', '2'));
      if (attempt) describeAttempt(span, attempt, call, start.destination);
      markFailed(span, errorType);
    }
    span?.end(end.atMs);
  }

  waited({ source, cause, destination }: Wait & { readonly source: WaitSource }, fromMs: number, toMs: number): void {
    this.#metrics?.wait(destination, source, toMs - fromMs);
    if (!this.#context) return;
    const attributes = cause && { [ATTRIBUTE.pacingCause]: cause };
    this.#tracer.startSpan(waitSpanName(source), { startTime: fromMs, attributes }, this.#context).end(toMs);
  }

  wouldStop(reason: StopReason, destination: Destination): void {
    // One retry may be both served for a retry and over the budget; the first reason is the one that would have held.
    if (this.#wouldStop) return;
    this.#wouldStop = reason;
    this.#metrics?.denied(destination, reason, true);
  }

  /** `lastDestination` is where a denied retry would have gone, which a redirect may have changed. */
  end(call: Call, lastDestination: Destination, reason?: StopReason, errorType?: string): void {
    this.#metrics?.call(this.destination, reason ?? 'success');
    if (reason && call.attempts > 0) this.#metrics?.denied(lastDestination, reason, false);
    const span = this.#span;
    if (span.isRecording()) {
      span.setAttribute(ATTRIBUTE.destination, this.destination.name);
      span.setAttribute(ATTRIBUTE.priority, call.rules.priority);
      span.setAttribute(ATTRIBUTE.attempts, call.attempts);
      span.setAttribute(ATTRIBUTE.retried, call.attempts > 1);
      span.setAttribute(ATTRIBUTE.waitMs, Math.round(call.waits.totalMs));
      if (reason) span.setAttribute(ATTRIBUTE.stopReason, reason);
      markFailed(span, errorType);
    }
    span.end();
  }
}

function describeAttempt(
  span: Span,
  { class: attemptClass, hint, decision }: AttemptEnd,
  call: Call,
  destination: Destination,
): void {
  const nowMs = performance.now();
  span.setAttribute(ATTRIBUTE.class, attemptClass);
  span.setAttribute(ATTRIBUTE.decision, decision.kind);
  if (decision.kind === 'stop') span.setAttribute(ATTRIBUTE.stopReason, decision.reason);
  if (decision.kind === 'retry') {
    span.setAttribute(ATTRIBUTE.delayMs, Math.ceil(decision.delayMs));
    span.setAttribute(ATTRIBUTE.delaySource, decision.source);
  }
  span.setAttribute(ATTRIBUTE.retryAfterSource, hint?.source ?? 'none');
  if (hint) span.setAttribute(ATTRIBUTE.retryAfterMs, hint.ms);
  span.setAttribute(ATTRIBUTE.budgetSpent, call.budgetSpent);
  if (destination.budget) span.setAttribute(ATTRIBUTE.budgetRemaining, Math.floor(destination.budget.remaining(nowMs)));
  span.setAttribute(ATTRIBUTE.deadlineSpentMs, Math.round(nowMs - call.deadline.startedAtMs));
}

/** No description and no exception event: an error's message can hold anything. */
function markFailed(span: Span, errorType: string | undefined): void {
  if (errorType === undefined) return;
  span.setAttribute(CONVENTION.errorType, errorType);
  span.setStatus({ code: SpanStatusCode.ERROR });
}
