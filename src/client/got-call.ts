import { HTTPError, type Options, type PlainResponse, type RequestError, type Response } from 'got';
import type { CallContext } from '../config/client-options.js';
import type { Inbound } from '../context/inbound.js';
import type { Verdict } from '../headers/verdict.js';
import { Call } from '../policy/call.js';
import type { Decision, Retry } from '../policy/decide.js';
import type { AttemptClass, StopReason } from '../policy/vocabulary.js';
import { changesState } from '../policy/write-safety.js';
import { CallTrace } from '../telemetry/call-trace.js';
import { callRules } from './call-settings.js';
import {
  bare,
  bypassed,
  classifyError,
  classifyResponse,
  errorTypeOf,
  neverConnected,
  overridden,
} from './classify.js';
import type { Client } from './client.js';
import { deadLetter, handOver, insideHandOver, snapshot } from './dead-letter.js';
import { RequestTarget } from './destinations.js';
import { ExhaustedError } from './errors.js';
import { finishError } from './finish-error.js';
import type { Opened, PendingRequest } from './open-request.js';
import { redactError, rewriteMessage } from './redact-error.js';
import { RequestHeaders } from './request-headers.js';
import { realRuntime } from './runtime.js';
import { Sender } from './sender.js';
import { Timeout } from './timeout.js';

/** What `calculateDelay` answers. The wait is ours, so that parking and a shutdown can shape it; got adds 1 ms. */
const STOP = 0;
const RETRY = 1;

interface Failure {
  readonly error: RequestError;
  readonly class: AttemptClass;
  readonly hintMs: number | undefined;
}

/** One call as got runs it: turns got's events into the policy's, and its decisions into got's. */
export class GotCall {
  over = false;
  /** The error that the call ended with, which may be an earlier attempt's. */
  error: RequestError | undefined;
  readonly #call: Call;
  readonly #trace: CallTrace;
  readonly #sender: Sender;
  #first: ReturnType<typeof snapshot> | undefined;
  #firstError: RequestError | undefined;
  #last: Failure | undefined;
  /** We stopped the call ourselves, between attempts, by throwing this into got. */
  #halt: { reason: StopReason; cause: Error } | undefined;
  /** The class that `classify` gave a response that got took for a success. */
  #disputed: AttemptClass | undefined;
  #handOver: Promise<void> | undefined;

  constructor(
    readonly client: Client,
    /** The latest of the copies that got makes for each retry and redirect. */
    public options: Options,
    private readonly own: CallContext,
    private readonly inbound: Inbound | undefined,
    headers = new RequestHeaders(client.caller),
  ) {
    const target = this.#target(options);
    const rules = callRules(options, own, target.destination.rules, inbound?.priority, client.isShadow());
    this.#trace = new CallTrace(target.method, target.destination);
    this.#call = new Call(rules, inbound, realRuntime, this.#trace);
    this.#sender = new Sender(target, headers, own, this.#call, this.#trace);
  }

  /** A stream that broke after its headers is tried again as a new call, which the old one's attempts count against. */
  continuation(): GotCall {
    const next = new GotCall(this.client, this.options, this.own, undefined, this.#sender.headers);
    next.#call.attempts = next.#call.faults = this.#call.attempts - 1;
    return next;
  }

  get attempts(): number {
    return this.#call.attempts;
  }

  get leftMs(): number {
    return this.#call.deadline.cutAtMs(true) - performance.now();
  }

  /** Stands in for got's request function, which a cache hit never reaches. */
  send(pending: PendingRequest): Opened | Promise<Opened> {
    const { options } = pending;
    // got 14 and 15 go on to send a request that was aborted during its hooks.
    if (this.over || options.signal?.aborted) throw new Error('The call has already ended');
    const target = this.#target(options);
    const { deadline } = this.#call;
    if (this.client.onExhausted) this.#first ??= snapshot(options);
    this.checkBody(options);
    if (performance.now() >= deadline.cutAtMs(changesState(target.method))) throw this.#halted('deadline');
    target.settlePartition();
    this.#sender.aim(target);

    let resume: (reason?: StopReason) => void;
    const clearance = this.#call.admit(target, (reason) => resume(reason));
    if (clearance === 'go') return this.#sender.send(pending);
    if (clearance !== 'wait') throw this.#halted(clearance, Timeout.ofPacing);
    return this.#wait((wake) => {
      resume = wake;
    }).then((reason) => {
      if (reason || this.over) throw this.#halted(reason ?? 'aborted', Timeout.ofPacing);
      return this.#sender.send(pending);
    });
  }

  checkBody(options: Options): void {
    if (this.#sender.bodyIsSpent(options)) throw this.#halted('body-not-replayable');
  }

  /** Shows `classify` a response that got is about to accept. */
  dispute(response: Response): void {
    const attemptClass = this.#override(bare('success'), response, undefined).class;
    if (attemptClass === 'success') return;
    this.#disputed = attemptClass;
    throw new HTTPError(response);
  }

  /** `own` is false for an error that a hook let through from some other request, which no retry of ours can mend. */
  failed(error: RequestError, own: boolean, canRetry: boolean): number | Promise<number> {
    if (this.over) return STOP;
    if (this.#halt) return this.#stopHalted(this.#halt, error);
    const verdict = own ? this.#classify(error) : bare('terminal');
    const decision = this.#endAttempt(error, verdict, own, canRetry);
    if (decision.kind === 'retry') return this.#pause(decision);
    return this.#stop(decision.kind === 'stop' ? decision.reason : undefined, error);
  }

  /** got is done with the call, or never asked: an abort, or a failure in `classify` or in a late hook. */
  rejected(error: RequestError): void {
    redactError(error);
    if (this.over) return;
    const aborted = this.options.signal?.aborted || error?.name === 'CancelError';
    this.#endAttempt(error, bare(aborted ? 'aborted' : 'terminal'), this.#sender.wire !== undefined, false);
    this.#stop(aborted ? 'aborted' : 'terminal', error);
  }

  /** A stream was destroyed before its response, with no error. */
  abandoned(): void {
    if (this.over) return;
    this.#sender.finish(
      { class: 'aborted', hint: undefined, decision: { kind: 'stop', reason: 'aborted' } },
      undefined,
    );
    this.#end('aborted', undefined);
  }

  /** A stream's response headers have come, and got is passing them on. Returns what to call when it closes. */
  streamAnswered(response: PlainResponse): (() => void) | undefined {
    const release = this.#sender.linger();
    if (response.statusCode < 400) this.succeeded();
    else this.failed(new HTTPError(response), true, false);
    return release;
  }

  succeeded(): void {
    if (this.over) return;
    const decision = this.#call.end({ class: 'success', report: this.#sender.report() });
    this.#sender.finish({ class: 'success', hint: undefined, decision }, undefined);
    this.#end(undefined, undefined);
  }

  /** Gives a call that gave up to `onExhausted`, once. Undefined if there is nothing to wait for. */
  handOver(): Promise<void> | undefined {
    const { error, client } = this;
    if (!client.onExhausted || !this.#first || !(error instanceof ExhaustedError) || insideHandOver()) return undefined;
    this.#handOver ??= handOver(client.onExhausted, deadLetter(this.#first, this.#sender.headers.key, error), error);
    return this.#handOver;
  }

  #target(options: Options): RequestTarget {
    return new RequestTarget(this.client.destinations.of((options.url as URL).origin), options);
  }

  #classify(error: RequestError): Verdict {
    const { options } = this;
    const { wire } = this.#sender;
    const disputed = this.#disputed;
    this.#disputed = undefined;
    if (disputed) return { ...classifyResponse(error.response as Response, options, wire), class: disputed };
    if (wire?.timeout) {
      rewriteMessage(error, wire.timeout.message);
      wire.timeout.stampOn(error);
    }
    // With no request of ours or of a hook's, the failure is a hook's own, or the cache's answer.
    const verdict = wire || bypassed(error) ? classifyError(error, options, wire) : bare('terminal');
    return verdict.class === 'aborted'
      ? verdict
      : this.#override(verdict, error.response as Response | undefined, error);
  }

  #override(verdict: Verdict, response: Response | undefined, error: RequestError | undefined): Verdict {
    const { method, url } = this.#sender.target;
    return overridden(verdict, this.client.classify?.({ class: verdict.class, method, url, response, error }));
  }

  #endAttempt(error: RequestError, verdict: Verdict, own: boolean, canRetry: boolean): Decision {
    const sender = this.#sender;
    const { wire } = sender;
    // A beforeRequest hook made the request itself. It still counts, and nothing is known of how far it got.
    const unseen = !wire && own && bypassed(error);
    if (unseen) this.#call.begin(sender.target);
    const connected = unseen || (wire?.connected === true && !(own && !wire.response && neverConnected(error)));
    const resend = own && error?.name === 'RetryError';
    const outcome = sender.outcome(
      verdict,
      connected,
      own ? error?.response?.statusCode : undefined,
      this.options,
      resend,
    );
    const decision = this.#call.end(canRetry ? outcome : { ...outcome, barred: outcome.barred ?? 'attempts' });
    if (resend) sender.headers.unpinKey();

    const hint = outcome.class === 'terminal' ? undefined : verdict.hint;
    sender.finish({ class: outcome.class, hint, decision }, errorTypeOf(error, outcome.class));
    if (wire || unseen) this.#last = { error, class: outcome.class, hintMs: hint?.ms };
    this.#firstError ??= this.#last?.error;
    return decision;
  }

  async #pause(retry: Retry): Promise<number> {
    const reason = await this.#wait((wake) => this.#call.pause(retry, wake));
    return reason && !this.over ? this.#stop(reason, (this.#last as Failure).error) : RETRY;
  }

  /** If the call is closed meanwhile, this never settles: got has already rejected. */
  #wait(begin: (wake: (reason?: StopReason) => void) => void): Promise<StopReason | undefined> {
    const { shutdown } = this.client;
    return new Promise((resolve) => {
      begin((reason) => {
        shutdown?.forget(this.#call);
        resolve(reason);
      });
      shutdown?.watch(this.#call);
    });
  }

  #halted(reason: StopReason, timeout = Timeout.ofDeadline): Error {
    const { deadline } = this.#call;
    const cause = reason === 'deadline' ? timeout(deadline, deadline.inherited) : new Error('The request was not sent');
    this.#halt = { reason, cause };
    return cause;
  }

  /** The last real failure says more than our own refusal to go on, unless that came in the middle of a redirect. */
  #stopHalted({ reason, cause }: { reason: StopReason; cause: Error }, thrown: RequestError): number {
    const redirected = this.#sender.wire !== undefined;
    const error = (!redirected && this.#last?.error) || thrown;
    if (error === thrown && cause instanceof Timeout) cause.stampOn(error);
    this.#sender.mayHaveRun ||= redirected;
    this.#sender.finish({ class: 'success', hint: undefined, decision: { kind: 'stop', reason } }, undefined);
    return this.#stop(reason, error);
  }

  /** No reason means that `classify` took the failure for a success. */
  #stop(reason: StopReason | undefined, failure: RequestError): number {
    const error =
      failure?.name === 'RetryError' && failure.response?.ok === false ? new HTTPError(failure.response) : failure;
    const { attempts, roomMs, rules } = this.#call;
    this.#end(reason, reason && errorTypeOf(error, reason === 'aborted' ? reason : undefined));
    if (this.inbound && reason && reason !== 'terminal' && reason !== 'aborted') this.inbound.gaveUp = true;

    const { mayHaveRun } = this.#sender;
    const facts = {
      reason: reason ?? 'terminal',
      attempts,
      class: this.#last?.class,
      retryAfterMs: this.#last?.hintMs,
      mayHaveRun,
    };
    const firstError = this.#firstError === failure ? undefined : this.#firstError;
    finishError(error, facts, Math.min(roomMs, rules.maxHintMs), firstError);
    this.error = error;
    return STOP;
  }

  #end(reason: StopReason | undefined, errorType: string | undefined): void {
    this.over = true;
    this.client.shutdown?.forget(this.#call);
    this.#call.close();
    this.#trace.end(this.#call, this.#sender.target.destination, reason, errorType);
  }
}
