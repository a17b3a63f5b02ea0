import type { NextFunction, Request, Response } from 'express';
import { rateLimitSchema } from '../config/rate-limit-options.js';
import { type ModeOption, OptionError, resolveOptions } from '../config/schema.js';
import { unusedName } from '../headers/write-rate-limit.js';
import type { QuotaAlgorithm } from '../policy/quota.js';
import type { Store } from '../stores/store.js';
import { serverMetrics } from '../telemetry/server-metrics.js';
import { checkCalled, type Middleware } from './mounting.js';
import { announce, earlierWaitMs } from './quota-fields.js';
import { type Charge, DEFAULT_NAME, QuotaPolicy } from './quota-policy.js';
import { problem, type Refusal, refuse } from './refusal.js';
import { shareShapes } from './share-shape.js';
import { refuseForStore } from './store-refusal.js';
import { Visit } from './visit.js';

export interface RateLimitOptions {
  /** Units that one caller may use in a window, or at once. A function may also return 0 (none) or Infinity. */
  readonly limit: number | ((req: Request) => number);
  /** The time in which a spent quota comes back in full. Required, except that `concurrency` has none. */
  readonly windowMs?: number | undefined;
  /** @default 'token-bucket' */
  readonly algorithm?: QuotaAlgorithm | undefined;
  /** The policy's name in the RateLimit fields, the problem body and the store. @default 'default' */
  readonly name?: string | undefined;
  /** Who is calling. Without it, or when it returns nothing, `req.ip` is used, IPv6 by its /56. */
  readonly key?: ((req: Request) => string | number | null | undefined) | undefined;
  /** Units that a request uses. A function's result is rounded up, and 0 is free. @default 1 */
  readonly cost?: number | ((req: Request) => number) | undefined;
  /** Requests that are neither counted nor refused. */
  readonly skip?: ((req: Request) => boolean) | undefined;
  /** Asked once a request has been answered. True gives its cost back. */
  readonly refund?: ((req: Request, res: Response) => boolean) | undefined;
  /** How long a slot stays taken after its caller has hung up, if the handler does not answer. @default 10_000 */
  readonly abandonedMs?: number | undefined;
  /** Send RateLimit and RateLimit-Policy. @default true */
  readonly standardHeaders?: boolean | undefined;
  /** Send X-RateLimit-Limit, -Remaining and -Reset. @default false */
  readonly legacyHeaders?: boolean | undefined;
  /** @default memoryStore() */
  readonly store?: Store | undefined;
  /** Without the store: count in this process, let all pass, or answer 503. @default 'local' */
  readonly whenStoreFails?: 'local' | 'allow' | 'refuse' | undefined;
  /** `shadow` records what would be refused and lets it pass. A function is asked each time. @default 'enforce' */
  readonly mode?: ModeOption | undefined;
}

const MAX_POLICIES = 8;

function quotaRefusal(violated: readonly string[], hopeless: boolean): Refusal {
  const detail = hopeless
    ? 'This request costs more than the whole quota, so waiting will not help.'
    : 'The quota is spent. Wait as long as Retry-After says.';
  return {
    reason: 'quota',
    doNotRetry: hopeless,
    problem: problem(429, detail, {
      type: 'https://iana.org/assignments/http-problem-types#quota-exceeded',
      title: 'Quota exceeded',
      'violated-policies': violated,
    }),
  };
}

function policiesOf(input: RateLimitOptions | readonly RateLimitOptions[]): QuotaPolicy[] {
  const list: readonly unknown[] = Array.isArray(input) ? input : [input];
  if (list.length < 1 || list.length > MAX_POLICIES) {
    throw new OptionError(`rateLimit(): the list has ${list.length} policies, but it must have 1 to ${MAX_POLICIES}.`);
  }
  let names = '';
  return list.map((each, index) => {
    const owner = list === input ? `rateLimit(), policy ${index + 1}` : 'rateLimit()';
    const settings = resolveOptions(owner, rateLimitSchema, each);
    const name = unusedName(settings.name ?? DEFAULT_NAME, names);
    names += `"${name}"`;
    return new QuotaPolicy(name, settings);
  });
}

const stops = (charge: Charge): boolean => charge.objection !== undefined && !charge.shadow;

/** Gives each caller a quota, and answers 429 beyond it. Of a list of policies, a request is charged to all or to none. */
export function rateLimit(input: RateLimitOptions | readonly RateLimitOptions[]): Middleware {
  checkCalled('rateLimit', input);
  const policies = policiesOf(input);
  const refusals = new Map(policies.map(({ name }) => [name, quotaRefusal([name], false)]));
  const seen = Symbol('stormbrake.rateLimit');
  serverMetrics();

  function turnAway(charges: readonly Charge[], req: Request, res: Response): void {
    const violated: string[] = [];
    let waitMs = earlierWaitMs(res);
    let hopeless = false;
    for (const charge of charges) {
      charge.giveBack();
      if (charge.shadow) continue;
      const name = announce(res, charge);
      if (charge.objection === 'spent') waitMs = Math.max(waitMs, charge.waitMs);
      else if (charge.objection === 'too-costly') hopeless = true;
      else continue;
      violated.push(name);
    }
    if (violated.length === 0) refuseForStore(req, res, stormbrakeRateLimit);
    else {
      const ready = violated.length === 1 && !hopeless ? refusals.get(violated[0] as string) : undefined;
      refuse(req, res, stormbrakeRateLimit, ready ?? quotaRefusal(violated, hopeless), hopeless ? undefined : waitMs);
    }
  }

  function apply(charges: readonly Charge[], req: Request, res: Response, next: NextFunction, visit?: Visit): void {
    if (charges.some(stops)) {
      turnAway(charges, req, res);
      return;
    }
    for (const charge of charges) {
      charge.keep(req, res);
      // A shadow sends no fields: clients that pace themselves by them would be slowed by a limit that is not in force.
      if (!charge.shadow) announce(res, charge);
      else if (charge.objection)
        visit?.judge('would-refuse', charge.objection === 'store-failed' ? 'overload' : 'quota');
    }
    if (visit) visit.proceed(next);
    else next();
  }

  function stormbrakeRateLimit(req: Request, res: Response, next: NextFunction): void {
    shareShapes(req, res);
    // Mounted on an app and again on its router, it would charge twice, and a slot would refuse its own request.
    const locals = res.locals as Record<PropertyKey, unknown>;
    if (locals[seen]) {
      next();
      return;
    }
    locals[seen] = true;
    const visit = Visit.ifObserved(req, res);
    // All of the application's functions are asked before anything is taken, so one that throws leaks no slot.
    const charges: Charge[] = [];
    for (const policy of policies) {
      const charge = policy.assess(req);
      if (charge) charges.push(charge);
    }
    let pending: Promise<unknown> | undefined;
    for (const charge of charges) {
      const taking = charge.take();
      if (taking) pending = pending ? Promise.all([pending, taking]) : taking;
    }
    if (pending) pending.then(() => apply(charges, req, res, next, visit)).catch(next);
    else apply(charges, req, res, next, visit);
  }

  return stormbrakeRateLimit as Middleware;
}
