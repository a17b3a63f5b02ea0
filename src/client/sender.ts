import type { Options } from 'got';
import type { CallContext } from '../config/client-options.js';
import { CONNECT_TIMEOUT_MS } from '../config/timers.js';
import { readQuotas, tightest } from '../headers/quota.js';
import { serverClock, type Verdict } from '../headers/verdict.js';
import type { Call } from '../policy/call.js';
import type { Outcome } from '../policy/decide.js';
import type { Report } from '../policy/pacing/answer.js';
import { changesState, isWrite, mayHaveRun, mayResendWrite, type RetryWrites } from '../policy/write-safety.js';
import type { AttemptEnd, CallTrace } from '../telemetry/call-trace.js';
import { hasSlowUpload, isFixed, isPiped, replayableBody } from './body.js';
import { attemptMsOf } from './call-settings.js';
import type { RequestTarget } from './destinations.js';
import { explicitAttemptMs, hasExplicitConnectTimeout, listed } from './got-options.js';
import type { Opened, PendingRequest } from './open-request.js';
import { passWatcher } from './pass-watcher.js';
import type { RequestHeaders } from './request-headers.js';
import { Wire } from './wire.js';

/** Puts one call's requests on the wire, and keeps the facts that decide whether one may be sent again. */
export class Sender {
  /** The current attempt's latest request; undefined between attempts. */
  wire: Wire | undefined;
  /** A handler may have run for some request of this call. Once true, it stays true. */
  mayHaveRun = false;
  #abroad = false;
  #spentBody: unknown;
  #piped = false;

  constructor(
    /** Where the latest request went, or the first one will go. */
    public target: RequestTarget,
    readonly headers: RequestHeaders,
    private readonly own: CallContext,
    private readonly call: Call,
    private readonly trace: CallTrace,
  ) {}

  get #retryWrites(): RetryWrites {
    return this.own.retryWrites ?? this.target.destination.rules.retryWrites ?? false;
  }

  /** A request is about to be made. If the attempt already has one, that one was redirected. */
  aim(target: RequestTarget): void {
    if (this.wire) {
      this.mayHaveRun = true;
      this.#abroad ||= target.url.origin !== this.target.url.origin;
      this.finish(undefined, undefined);
    }
    this.target = target;
  }

  /** The body has been read once already, and got would now send what is left of it: nothing. */
  bodyIsSpent(options: Options): boolean {
    return isFixed(options.body) ? this.#piped && isPiped(options) : options.body === this.#spentBody;
  }

  send(pending: PendingRequest): Opened | Promise<Opened> {
    const { target, call, own } = this;
    const { options } = pending;
    const { destination, method, url } = target;
    call.begin(target);
    this.#spentBody = options.body;
    this.#piped = isPiped(options);

    const attemptMs = attemptMsOf(options, own, destination.rules);
    const connectMs = own.connectTimeoutMs ?? destination.rules.connectTimeoutMs ?? CONNECT_TIMEOUT_MS;
    const slowUpload = hasSlowUpload(options);
    const wire = new Wire(
      {
        origin: url.origin,
        connectMs: hasExplicitConnectTimeout(options) ? Infinity : connectMs,
        silenceMs: explicitAttemptMs(options) === undefined ? attemptMs : Infinity,
        deadline: call.deadline,
        changesState: changesState(method),
        streaming: options.isStream,
        slowUpload,
        native: !options.request,
      },
      call.pass && passWatcher(call.pass, destination.rules.rate !== undefined),
    );
    this.wire = wire;

    // The attempt timer starts again as an upload moves, so only the deadline bounds one; a stream's, nothing does.
    const leftMs = call.deadline.cutAtMs(changesState(method)) - performance.now();
    const patienceMs = slowUpload ? (options.isStream ? Infinity : leftMs) : Math.min(attemptMs, leftMs);
    const abroad = this.#abroad;
    const headers = this.headers.for(pending.headers, call, {
      target,
      retryWrites: this.#retryWrites,
      abroad,
      patienceMs,
    });
    const start = { method, url, destination, timedElsewhere: pending.instrumented };
    this.trace.startRequest(start, call, headers, destination.rules.headers && !abroad);
    return wire.watch(this.trace.alone(() => pending.open(headers)));
  }

  /** Joins the server's verdict to what is known of the request. `connected` is whether it may have left. */
  outcome(
    verdict: Verdict,
    connected: boolean,
    status: number | undefined,
    options: Options,
    resend: boolean,
  ): Outcome {
    const { id, sentKey } = this.headers;
    const write = isWrite(this.target.method);
    const refusedThisCall = id !== undefined && verdict.refused?.callId === id;
    const ran = mayHaveRun({ connected, refusedThisCall, throttled: status === 429 }, this.#retryWrites);
    this.mayHaveRun ||= ran;
    this.#piped = false;

    const keyHolds = write && mayResendWrite(true, sentKey, this.#retryWrites);
    const stillRunning = keyHolds && status === 409 && verdict.hint !== undefined;
    // A resend that the application asked for is its own decision, as is a method that it listed in got's options.
    const allowed = resend || (listed(options, 'methods', options.method) ?? (!write || !this.mayHaveRun || keyHolds));
    // A beforeRetry hook may yet supply a fresh stream; bodyIsSpent has the last word.
    const replayable = replayableBody(options.body) !== null || options.hooks.beforeRetry.length > 0;
    return {
      class: stillRunning ? 'transient' : verdict.class,
      hintMs: verdict.hint?.ms,
      report: this.report(),
      vetoed: verdict.vetoed,
      refused: verdict.refused !== undefined,
      stillRunning,
      resend,
      barred: allowed ? (replayable ? undefined : 'body-not-replayable') : write ? 'unsafe-write' : 'terminal',
    };
  }

  /** The current request is over. Without `attempt`, it was only a redirect. */
  finish(attempt: AttemptEnd | undefined, errorType: string | undefined): void {
    const { wire } = this;
    if (!wire) return;
    this.wire = undefined;
    wire.stop();
    const { response } = wire;
    const atMs = wire.closedAtMs ?? performance.now();
    this.trace.endRequest(
      { atMs, status: response?.statusCode, httpVersion: response?.httpVersion, errorType },
      this.call,
      attempt,
    );
  }

  /** What the current response says of the quota. */
  report(): Report | undefined {
    const headers = this.wire?.response?.headers;
    const quota = headers && tightest(readQuotas(headers, serverClock(headers, Date.now())));
    if (!quota) return undefined;
    const { remaining, resetMs } = quota;
    this.target.destination.quotaRemaining = remaining;
    return resetMs === undefined ? undefined : { remaining, resetMs };
  }

  /** A download goes on after its call has ended, and still counts against `maxConcurrent`. Returns what frees its place. */
  linger(): (() => void) | undefined {
    const { pass } = this.call;
    if (pass && this.wire?.open) pass.lingers = true;
    return pass?.release;
  }
}
