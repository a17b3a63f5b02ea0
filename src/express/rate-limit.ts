import type { NextFunction, Request, RequestHandler, Response } from 'express';
import { rateLimitSchema } from '../config/rate-limit-options.js';
import { type ModeOption, resolveOptions } from '../config/schema.js';
import { addressKey } from '../headers/address-key.js';
import { formatRateLimit, formatRateLimitPolicy, unusedName } from '../headers/write-rate-limit.js';
import type { QuotaAlgorithm, QuotaDecision } from '../policy/quota.js';
import { memoryStore } from '../stores/memory.js';
import type { Store } from '../stores/store.js';
import { serverMetrics } from '../telemetry/server-metrics.js';
import { problem, type Refusal, refuse } from './refusal.js';
import { Visit } from './visit.js';

export interface RateLimitOptions {
  /** Requests that one caller may make in a window, and so also its largest burst. */
  readonly limit: number;
  /** The time in which a spent quota comes back in full. */
  readonly windowMs: number;
  /** @default 'token-bucket' */
  readonly algorithm?: QuotaAlgorithm;
  /** The policy's name in the RateLimit fields and the problem body. @default 'default' */
  readonly name?: string;
  /** Who is calling. Without it, or when it returns nothing, `req.ip` is used, IPv6 by its /56. */
  readonly key?: (req: Request) => string | number | null | undefined;
  /** @default memoryStore() */
  readonly store?: Store;
  /** `shadow` records what would be refused and lets it pass. A function is asked each time. @default 'enforce' */
  readonly mode?: ModeOption;
}

function keyOf(req: Request, chosen: unknown): string {
  if (chosen === undefined || chosen === null || chosen === '') return addressKey(req.ip);
  // Prefixed, so that a caller cannot spend an address's quota by sending that address as its key.
  if (typeof chosen === 'string' || typeof chosen === 'number') return `key:${chosen}`;
  const found = chosen instanceof Promise ? 'a promise' : `a value of type ${typeof chosen}`;
  throw new TypeError(`rateLimit(): option "key" returned ${found}, but it must return a string, a number or nothing.`);
}

function quotaRefusal(name: string): Refusal {
  return {
    reason: 'quota',
    problem: problem(429, 'The quota is spent. Wait as long as Retry-After says.', {
      type: 'https://iana.org/assignments/http-problem-types#quota-exceeded',
      title: 'Quota exceeded',
      'violated-policies': [name],
    }),
  };
}

/** Gives each caller a quota, and answers 429 beyond it. */
export function rateLimit(input: RateLimitOptions): RequestHandler {
  const {
    key,
    store = memoryStore(),
    mode: inShadow,
    ...quota
  } = resolveOptions('rateLimit()', rateLimitSchema, input);
  const limiter = store.limiter(quota);
  const policy = formatRateLimitPolicy(quota.name, quota);
  const refusal = quotaRefusal(quota.name);
  serverMetrics();

  /** Adds this policy to the RateLimit fields, and returns the name that it has there. */
  function announce(res: Response, decision: QuotaDecision): string {
    const earlier = res.getHeader('ratelimit-policy');
    if (earlier === undefined) {
      res.setHeader('RateLimit-Policy', policy);
      res.setHeader('RateLimit', formatRateLimit(quota.name, decision));
      return quota.name;
    }
    const name = unusedName(quota.name, String(earlier));
    res.appendHeader('RateLimit-Policy', formatRateLimitPolicy(name, quota));
    res.appendHeader('RateLimit', formatRateLimit(name, decision));
    return name;
  }

  function apply(decision: QuotaDecision, req: Request, res: Response, next: NextFunction, visit?: Visit): void {
    if (inShadow()) {
      // No fields either: clients that pace themselves by them would be slowed by a limit that is not in force.
      if (!decision.allowed) visit?.judge('would-refuse', 'quota');
    } else {
      const name = res.headersSent ? quota.name : announce(res, decision);
      if (!decision.allowed) {
        refuse(req, res, stormbrakeRateLimit, name === quota.name ? refusal : quotaRefusal(name), decision.resetMs);
        return;
      }
    }
    if (visit) visit.proceed(next);
    else next();
  }

  function stormbrakeRateLimit(req: Request, res: Response, next: NextFunction): void {
    const visit = Visit.ifObserved(req, res);
    const decision = limiter.take(keyOf(req, key?.(req)), 1);
    if ('then' in decision) decision.then((settled) => apply(settled, req, res, next, visit)).catch(next);
    else apply(decision, req, res, next, visit);
  }

  return stormbrakeRateLimit;
}
