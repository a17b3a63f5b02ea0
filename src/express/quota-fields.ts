import type { Response } from 'express';
import { readQuotas } from '../headers/quota.js';
import { formatRateLimit, formatRateLimitPolicy, unusedName } from '../headers/write-rate-limit.js';
import type { QuotaDecision } from '../policy/quota.js';
import type { Charge } from './quota-policy.js';

// In lower case, which Node can use as a key as it stands. Any other spelling is converted and hashed at each request.
const STATE = 'ratelimit';
const POLICY = 'ratelimit-policy';

/** Adds a policy to the response's fields, and returns the name that it has there. */
export function announce(res: Response, charge: Charge): string {
  const { decision, policy } = charge;
  if (!decision || res.headersSent) return policy.name;
  if (policy.settings.legacyHeaders) announceLegacy(res, charge, decision);
  if (!policy.settings.standardHeaders) return policy.name;

  const earlier = res.getHeader(POLICY);
  if (earlier === undefined) {
    res.setHeader(POLICY, policy.field(charge.limit));
    res.setHeader(STATE, formatRateLimit(policy.name, decision));
    return policy.name;
  }
  const name = unusedName(policy.name, String(earlier));
  res.appendHeader(POLICY, formatRateLimitPolicy(name, charge));
  res.appendHeader(STATE, formatRateLimit(name, decision));
  return name;
}

/** These have room for one policy, so they show the one that stops the caller first, or for longest. */
function announceLegacy(res: Response, { limit }: Charge, { allowed, remaining, resetMs }: QuotaDecision): void {
  const resetAt = resetMs === 0 ? 0 : Math.ceil((Date.now() + resetMs) / 1000);
  const left = allowed ? remaining : 0;
  const shown = Number(res.getHeader('x-ratelimit-remaining') ?? Infinity);
  if (left > shown || (left === shown && resetAt <= Number(res.getHeader('x-ratelimit-reset')))) return;
  res.setHeader('X-RateLimit-Limit', String(limit));
  res.setHeader('X-RateLimit-Remaining', String(left));
  if (resetAt === 0) res.removeHeader('X-RateLimit-Reset');
  else res.setHeader('X-RateLimit-Reset', String(resetAt));
}

/** A limiter mounted earlier may have given this request its last unit, and would refuse a retry that came sooner. */
export function earlierWaitMs(res: Response): number {
  const field = res.getHeader(STATE);
  if (field === undefined) return 0;
  const spent = readQuotas({ ratelimit: String(field) }, Date.now).filter(({ remaining }) => remaining === 0);
  return Math.max(0, ...spent.map(({ resetMs }) => resetMs ?? 0));
}
