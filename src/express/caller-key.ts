import type { Request } from 'express';
import { addressKey } from '../headers/address-key.js';
import { wrongResult } from './callback-result.js';

const checkedApps = new WeakSet<object>();

function proxyMistake({ app, headers }: Request): string | undefined {
  const trust: unknown = app.get('trust proxy');
  if (headers['x-forwarded-for'] === undefined) {
    return 'A request came with Forwarded, but Express reads only X-Forwarded-For. If a proxy sent it, all callers share one quota. Have the proxy send X-Forwarded-For, or set the option "key".';
  }
  const remedy = "Set 'trust proxy' to the number of proxies in front of this server, or to their addresses.";
  if (trust === true) return `'trust proxy' is true, so a caller can choose its own address and quota. ${remedy}`;
  if (trust) return undefined;
  return `A request came with X-Forwarded-For, but 'trust proxy' is off. If a proxy sent it, all callers share one quota. ${remedy}`;
}

/** Judged once for each app, on the first request that shows a proxy. */
function reportProxyMistake(req: Request): void {
  const { headers } = req;
  if (headers['x-forwarded-for'] === undefined && headers.forwarded === undefined) return;
  if (checkedApps.has(req.app)) return;
  checkedApps.add(req.app);
  const mistake = proxyMistake(req);
  if (mistake) process.emitWarning(`rateLimit(): ${mistake}`, { code: 'STORMBRAKE_TRUST_PROXY' });
}

/** Whose quota a request spends. `chosen` is what the option `key` returned. */
export function callerKey(req: Request, chosen: unknown): string {
  if (chosen === undefined || chosen === null || chosen === '') {
    reportProxyMistake(req);
    return addressKey(req.ip);
  }
  // Prefixed, so that a caller cannot spend an address's quota by sending that address as its key.
  if (typeof chosen === 'string' || typeof chosen === 'number') return `key:${chosen}`;
  throw wrongResult('rateLimit()', 'key', chosen, 'a string, a number or nothing');
}
