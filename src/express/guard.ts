import type { NextFunction, Request, RequestHandler, Response } from 'express';
import { type GuardSettings, guardSchema } from '../config/guard-options.js';
import { type ModeOption, resolveOptions } from '../config/schema.js';
import { type Inbound, serving } from '../context/inbound.js';
import { callIdentity } from '../headers/call-identity.js';
import type { Attempt } from '../headers/claims.js';
import { FailedCalls } from '../policy/failed-calls.js';
import { FailingAnswers } from '../policy/failing-answers.js';
import { RetryRatio } from '../policy/retry-ratio.js';
import { routeKey } from '../policy/route-key.js';
import { PRIORITIES, type Priority } from '../policy/vocabulary.js';
import { type GuardReadings, reportGuard } from '../telemetry/server-metrics.js';
import { markDoNotRetry } from './do-not-retry.js';
import { problem, type Refusal, refuse } from './refusal.js';
import { Visit, type Watcher } from './visit.js';

export interface GuardOptions {
  readonly retryRatio?: {
    /** The share of arrivals that retries may be while the service is in distress. @default 0.2 */
    readonly threshold?: number;
    /** The share that they may be at any time, on a healthy service too. */
    readonly ceiling?: number;
  };
  /** The server's own ranking of a request. A caller's header can still lower it to `bulk`. */
  readonly priority?: (req: Request) => Priority | undefined;
  /** Whether this caller may mark its requests `critical`. By default none may. */
  readonly trust?: (req: Request) => boolean;
  /** Requests that are neither shed nor counted: paths, or a test. @default the usual health and metrics paths */
  readonly exempt?: readonly string[] | ((req: Request) => boolean);
  /** `shadow` records what would be refused and lets it pass. A function is asked each time. @default 'enforce' */
  readonly mode?: ModeOption;
}

const RETRY_RATIO: Refusal = {
  reason: 'retry-ratio',
  problem: problem(429, 'Too many of the requests that reach this service are retries. Do not retry this one.'),
  doNotRetry: true,
};

class Passage implements Inbound, Watcher {
  readonly deadlineAtMs: number;
  readonly servingRetry: boolean;
  answered = false;
  gaveUp = false;

  constructor(
    readonly guard: Guard,
    readonly visit: Visit,
    readonly priority: Priority,
    readonly arrivedAtMs: number,
  ) {
    this.deadlineAtMs = arrivedAtMs + visit.claims.deadlineMs;
    this.servingRetry = visit.attempt.afterFault;
  }

  get route(): string {
    const { method, originalUrl } = this.visit.req;
    return routeKey(method, originalUrl.split('?', 1)[0] ?? '');
  }

  answering(status: number): void {
    this.answered = true;
    const nowMs = performance.now();
    const refused = this.visit.admission === 'refused';
    if (status >= 500 && this.gaveUp) markDoNotRetry(this.visit.res);
    if (!refused) this.guard.failing.record(this, status >= 500, this.arrivedAtMs, nowMs);
    if (!this.visit.gone && (status >= 500 || status === 429 || status === 408)) {
      this.guard.remember(this.visit, !refused && status !== 429, nowMs);
    }
  }

  left(): void {
    this.guard.remember(this.visit, true, performance.now());
  }
}

class Guard implements GuardReadings {
  readonly ratio: RetryRatio;
  readonly failing = new FailingAnswers();
  readonly retryThreshold: number;
  readonly #failed = new FailedCalls();

  constructor(readonly settings: GuardSettings) {
    this.ratio = new RetryRatio(settings.retryRatio);
    this.retryThreshold = settings.retryRatio.threshold;
  }

  retryRatio(): number {
    return this.ratio.value(performance.now());
  }

  limits(): [] {
    return [];
  }

  priorityOf({ req, claims }: Visit): Priority {
    if (claims.priority === 'bulk') return 'bulk';
    const chosen = this.settings.priority?.(req);
    const own = PRIORITIES.find((known) => known === chosen);
    return own ?? (claims.priority === 'critical' && this.settings.trust?.(req) === true ? 'critical' : 'interactive');
  }

  attemptOf({ req, attempt }: Visit, nowMs: number): Attempt {
    if (attempt.source || !this.#failed.any(nowMs)) return attempt;
    const identity = callIdentity(req.method, req.originalUrl, req.headers);
    const failed = identity && this.#failed.take(identity, nowMs);
    return failed ? { number: failed.number + 1, source: 'inferred', afterFault: failed.faulted } : attempt;
  }

  remember({ req, attempt, claims }: Visit, faulted: boolean, nowMs: number): void {
    const identity = claims.attempt.source ? undefined : callIdentity(req.method, req.originalUrl, req.headers);
    if (identity) this.#failed.add(identity, { number: attempt.number, faulted: faulted || attempt.afterFault }, nowMs);
  }
}

/** Measures the retry ratio, sheds retries by it, and ties each request to the outbound calls made for it. */
export function guard(input: GuardOptions = {}): RequestHandler {
  const settings = resolveOptions('guard()', guardSchema, input);
  const { exempt } = settings;
  const state = new Guard(settings);
  reportGuard(state);

  return function stormbrakeGuard(req: Request, res: Response, next: NextFunction): void {
    if (typeof exempt === 'function' ? exempt(req) === true : exempt.includes(req.path)) {
      next();
      return;
    }
    const nowMs = performance.now();
    const visit = Visit.of(req, res);
    const priority = state.priorityOf(visit);
    visit.identify(state.attemptOf(visit, nowMs), priority);
    const passage = new Passage(state, visit, priority, nowMs);
    visit.watchers.push(passage);

    const { number, source } = visit.attempt;
    const ratio = state.ratio.arrive(number, nowMs);
    visit.span?.retryRatio(ratio);
    if (
      number > 1 &&
      state.ratio.sheds(number, state.failing.affects(passage, nowMs), source === 'stormbrake', nowMs)
    ) {
      if (!settings.mode()) {
        refuse(req, res, stormbrakeGuard, RETRY_RATIO, 1000 + Math.random() * 3000);
        return;
      }
      visit.judge('would-refuse', 'retry-ratio');
    }
    serving(passage, () => visit.proceed(next));
  };
}
