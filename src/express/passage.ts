import { AsyncResource } from 'node:async_hooks';
import type { NextFunction, RequestHandler } from 'express';
import { type Inbound, serving } from '../context/inbound.js';
import { addressKey } from '../headers/address-key.js';
import { retryAfterMs } from '../policy/admission/admission.js';
import type { DropReason, Job, Ticket } from '../policy/admission/ticket.js';
import type { Priority } from '../policy/vocabulary.js';
import { serverMetrics } from '../telemetry/server-metrics.js';
import { markDoNotRetry } from './do-not-retry.js';
import type { GuardState } from './guard-state.js';
import { nodeLoop } from './node-loop.js';
import { problem, type Refusal, refuse } from './refusal.js';
import { Upload } from './upload.js';
import type { Visit, Watcher } from './visit.js';

type Reason = DropReason | 'retry-ratio';

const REFUSALS: Record<Reason, Refusal> = {
  'retry-ratio': {
    reason: 'retry-ratio',
    problem: problem(429, 'Too many of the requests that reach this service are retries. Do not retry this one.'),
    doNotRetry: true,
  },
  overload: { reason: 'overload', problem: problem(503, 'This service has more requests than it can serve.') },
  expired: { reason: 'expired', problem: problem(503, "The caller's time ran out before this request could start.") },
};

function addressOf({ req, socket }: Visit): string {
  try {
    return addressKey(req.ip);
  } catch {
    // `req.socket` is unset, or the application's 'trust proxy' function threw. Another request, or a timer, is asking.
    return addressKey(socket.remoteAddress);
  }
}

/** One request's way through one guard: it is shed, waits or runs, and its outcome is reported to the policies. */
export class Passage implements Inbound, Job, Watcher {
  readonly deadlineAtMs: number;
  readonly servingRetry: boolean;
  answered = false;
  gaveUp = false;
  #ticket: Ticket | undefined;
  #address: string | undefined;
  #upload: Upload | undefined;
  /** The async context of a waiting request, which is resumed from another's. */
  #context: AsyncResource | undefined;

  constructor(
    readonly guard: GuardState,
    private readonly middleware: RequestHandler,
    private readonly visit: Visit,
    private readonly next: NextFunction,
    readonly route: string,
    readonly priority: Priority,
    readonly arrivedAtMs: number,
  ) {
    this.deadlineAtMs = arrivedAtMs + visit.claims.deadlineMs;
    this.servingRetry = visit.attempt.afterFault;
    // A socket that has closed still tells its address only if it was asked before.
    void visit.socket.remoteAddress;
  }

  get retry(): boolean {
    return this.visit.attempt.number > 1;
  }

  get address(): string {
    this.#address ??= addressOf(this.visit);
    return this.#address;
  }

  uploadMs(nowMs: number): number {
    return this.#upload?.ms(nowMs) ?? 0;
  }

  enter(group: string, shadow: boolean): void {
    const { guard, visit, arrivedAtMs: nowMs } = this;
    const { admission } = guard;
    const ticket = admission.ticket(this, group, this.route);
    this.#ticket = ticket;
    visit.watchers.push(this);
    let reason = this.#shedding(ticket, nowMs);

    if (shadow) {
      // A caller who has already left would never be heard to, so its request takes no place.
      if (!visit.gone && admission.force(ticket, nowMs)) reason ??= 'overload';
      if (reason) visit.judge('would-refuse', reason);
      this.#proceed();
    } else if (reason) this.#refuse(reason);
    else if (admission.tryStart(ticket, nowMs)) this.#proceed();
    else {
      this.#context = new AsyncResource('stormbrake.queue');
      admission.enqueue(ticket, nowMs);
    }
  }

  start(nowMs: number): void {
    // The connection can be lost a turn before the response hears of it.
    if (this.visit.gone) this.drop('expired', nowMs);
    else this.#resume(nowMs, () => this.#proceed());
  }

  drop(reason: DropReason, nowMs: number): void {
    this.#resume(nowMs, () => this.#refuse(reason));
  }

  answering(status: number): void {
    this.answered = true;
    const { guard, visit } = this;
    const ticket = this.#ticket as Ticket;
    const nowMs = nodeLoop.now();
    const refused = visit.admission === 'refused';
    if (refused || ticket.startedAtMs === 0) guard.admission.withdraw(ticket);
    else guard.admission.answered(ticket, status < 400 || status === 404, nowMs);

    if (status >= 500 && this.gaveUp) markDoNotRetry(visit.res);
    if (!refused) guard.failing.record(this, status >= 500, this.arrivedAtMs, nowMs);
    if (!visit.gone && (status >= 500 || status === 429 || status === 408)) {
      guard.remember(visit, !refused && status !== 429, nowMs);
    }
  }

  left(): void {
    const nowMs = nodeLoop.now();
    this.guard.remember(this.visit, true, nowMs);
    this.guard.admission.left(this.#ticket as Ticket, nowMs);
  }

  /** Counts the arrival, and returns the reason to refuse it without a wait, if there is one. */
  #shedding(ticket: Ticket, nowMs: number): Reason | undefined {
    const { ratio, failing, admission } = this.guard;
    const { attempt, span, gone } = this.visit;
    const share = ratio.arrive(attempt.number, nowMs);
    span?.retryRatio(share);
    if (gone || nowMs >= this.deadlineAtMs) return 'expired';
    if (!this.retry) return undefined;
    const distressed = failing.affects(this, nowMs) || admission.standing(ticket, nowMs);
    return ratio.sheds(attempt.number, distressed, attempt.source === 'stormbrake', nowMs) ? 'retry-ratio' : undefined;
  }

  #resume(nowMs: number, work: () => void): void {
    const heldMs = nowMs - this.arrivedAtMs;
    this.visit.span?.held(heldMs);
    serverMetrics()?.queue.record(heldMs / 1000);
    this.#context?.runInAsyncScope(work);
  }

  #proceed(): void {
    this.#upload = Upload.of(this.visit.req, (this.#ticket as Ticket).startedAtMs);
    serving(this, () => this.visit.proceed(this.next));
  }

  #refuse(reason: Reason): void {
    const { req, res } = this.visit;
    this.guard.admission.withdraw(this.#ticket as Ticket);
    refuse(req, res, this.middleware, REFUSALS[reason], retryAfterMs(Math.random()));
  }
}
