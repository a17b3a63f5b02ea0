import type { Request } from 'express';
import type { GuardSettings } from '../config/guard-options.js';
import { callIdentity } from '../headers/call-identity.js';
import type { Attempt } from '../headers/claims.js';
import { Admission } from '../policy/admission/admission.js';
import { FailedCalls } from '../policy/failed-calls.js';
import { FailingAnswers } from '../policy/failing-answers.js';
import { RetryRatio } from '../policy/retry-ratio.js';
import { PRIORITIES, type Priority } from '../policy/vocabulary.js';
import type { GuardReadings } from '../telemetry/server-metrics.js';
import { isYes, wrongResult } from './callback-result.js';
import { nodeLoop } from './node-loop.js';
import type { Visit } from './visit.js';

const OWNER = 'guard()';
const DEFAULT_GROUP = 'default';
const MAX_GROUP_LENGTH = 64;

/** What one guard() remembers, and how its options apply to a request. */
export class GuardState implements GuardReadings {
  readonly ratio: RetryRatio;
  readonly admission: Admission;
  readonly failing = new FailingAnswers();
  readonly retryThreshold: number;
  readonly #failed = new FailedCalls();

  constructor(readonly settings: GuardSettings) {
    const { retryRatio, maxConcurrent = Infinity, maxQueue } = settings;
    this.ratio = new RetryRatio(retryRatio);
    this.retryThreshold = retryRatio.threshold;
    this.admission = new Admission({ maxConcurrent, maxQueue }, nodeLoop);
  }

  retryRatio(): number {
    return this.ratio.value(nodeLoop.now());
  }

  *limits(): Iterable<[group: string, limit: number]> {
    for (const [group, lane] of this.admission.lanes) {
      const limit = lane.limit(nodeLoop.now());
      if (limit < Infinity) yield [group, limit];
    }
  }

  isExempt(req: Request, path: string): boolean {
    const { exempt } = this.settings;
    return typeof exempt === 'function' ? isYes(OWNER, 'exempt', exempt(req)) : exempt.includes(path);
  }

  groupOf(req: Request): string {
    const group = this.settings.group?.(req) ?? DEFAULT_GROUP;
    if (typeof group !== 'string') throw wrongResult(OWNER, 'group', group, 'a string or undefined');
    return group.slice(0, MAX_GROUP_LENGTH) || DEFAULT_GROUP;
  }

  priorityOf({ req, claims }: Visit): Priority {
    if (claims.priority === 'bulk') return 'bulk';
    const chosen = this.settings.priority?.(req);
    if (chosen === undefined || chosen === null) {
      const trusted = claims.priority === 'critical' && isYes(OWNER, 'trust', this.settings.trust?.(req));
      return trusted ? 'critical' : 'interactive';
    }
    const own = PRIORITIES.find((known) => known === chosen);
    if (!own) throw wrongResult(OWNER, 'priority', chosen, "'critical', 'interactive', 'bulk' or undefined");
    return own;
  }

  attemptOf({ req, attempt }: Visit, nowMs: number): Attempt {
    if (attempt.source || !this.#failed.any(nowMs)) return attempt;
    const identity = callIdentity(req.method, req.originalUrl, req.headers);
    const failed = identity && this.#failed.take(identity, nowMs);
    return failed ? { number: failed.number + 1, source: 'inferred', afterFault: failed.faulted } : attempt;
  }

  /** Notes a failure, so that the same request is known for a retry when it comes again. */
  remember({ req, attempt, claims }: Visit, faulted: boolean, nowMs: number): void {
    const identity = claims.attempt.source ? undefined : callIdentity(req.method, req.originalUrl, req.headers);
    if (identity) this.#failed.add(identity, { number: attempt.number, faulted: faulted || attempt.afterFault }, nowMs);
  }
}
