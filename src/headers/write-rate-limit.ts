import type { QuotaDecision, QuotaTerms } from '../policy/quota.js';
import { wholeSeconds } from './write-wait.js';

// Members of the lists of draft-ietf-httpapi-ratelimit-headers. Names are short names, which need no escaping.

/** Draft 12 reads `a` and `w`, drafts 8 to 11 read `r` and `t`, and each ignores the parameters it does not know. */
export function formatRateLimit(name: string, { remaining, resetMs }: QuotaDecision): string {
  if (resetMs === 0) return `"${name}";a=${remaining};r=${remaining}`;
  const left = String(remaining);
  const seconds = String(wholeSeconds(resetMs));
  return `"${name}";a=${left};w=${seconds};r=${left};t=${seconds}`;
}

/** The window must be whole seconds, so any other is stretched to the next one, and the quota with it. */
export function formatRateLimitPolicy(name: string, { limit, windowMs }: QuotaTerms): string {
  if (windowMs === 0) return `"${name}";q=${limit};qu="concurrent-requests"`;
  const seconds = wholeSeconds(windowMs);
  return `"${name}";q=${Math.floor(limit * ((seconds * 1000) / windowMs))};w=${seconds}`;
}

/** `name`, numbered if `field` already has a member so named: names in a field must differ, whatever their case. */
export function unusedName(name: string, field: string): string {
  const taken = field.toLowerCase();
  let candidate = name;
  for (let count = 2; taken.includes(`"${candidate.toLowerCase()}"`); count++) candidate = `${name}-${count}`;
  return candidate;
}
