import { type BareItem, parseDictionary, parseList } from 'structured-headers';
import { DIALECTS } from './dialects.js';
import { longestWait, parseWait } from './wait-value.js';

export type Headers = Readonly<Record<string, string | readonly string[] | undefined>>;

/** One limit as a response reports it. Either half may be missing. */
export interface Quota {
  readonly remaining: number | undefined;
  readonly resetMs: number | undefined;
  /** It counts requests, not tokens or bytes. */
  readonly countsRequests: boolean;
}

const MAX_FIELD_LENGTH = 2048;
// Docker Hub and draft 6 put parameters after the number. Twenty digits hold any 64-bit count; 310 would be Infinity.
const COUNT = /^\s*(-?\d{1,20}(?:\.\d+)?)\s*(?:$|[;,])/;
const STRUCTURED_NAME = /^(?:ratelimit|zendesk-ratelimit-.*)$/;
const RESET_NAME = /^(?:x-)?rate-?limit-reset(?:-after)?$/;

/** Repeated lines joined, as RFC 9110 section 5.3 allows; undefined if absent or absurdly long. */
export function field(headers: Headers, name: string): string | undefined {
  const value = headers[name];
  const text = typeof value === 'string' ? value : value?.join(', ');
  return text !== undefined && text.length <= MAX_FIELD_LENGTH ? text : undefined;
}

/** Every limit that the headers report, in any draft of RateLimit or any provider's variant of it. */
export function readQuotas(headers: Headers, serverNowMs: () => number): Quota[] {
  const quotas: Quota[] = [];
  for (const name in headers) {
    if (!name.includes('limit')) continue;
    const value = field(headers, name) ?? '';
    if (STRUCTURED_NAME.test(name)) {
      for (const keys of structuredLimits(value)) quotas.push(fromKeys(keys, serverNowMs));
    } else if (name.includes('remaining')) {
      const count = COUNT.exec(value)?.[1];
      if (count !== undefined) quotas.push(fromSiblings(headers, name, Math.max(0, Number(count)), serverNowMs));
    } else if (RESET_NAME.test(name)) {
      const remainingName = name.replace(/reset.*/, 'remaining');
      if (!(remainingName in headers)) quotas.push(fromSiblings(headers, remainingName, undefined, serverNowMs));
    }
  }
  return quotas;
}

/** The limit that will stop the next request soonest. One that counts tokens or bytes says so only once it is spent. */
export function tightest(quotas: readonly Quota[]): (Quota & { readonly remaining: number }) | undefined {
  let least: (Quota & { readonly remaining: number }) | undefined;
  for (const quota of quotas) {
    const { remaining, resetMs = 0, countsRequests } = quota;
    if (remaining === undefined || (!countsRequests && remaining >= 1)) continue;
    const tighter = !least || (remaining - least.remaining || (least.resetMs ?? 0) - resetMs) < 0;
    if (tighter) least = { ...quota, remaining };
  }
  return least;
}

function fromSiblings(headers: Headers, name: string, remaining: number | undefined, serverNowMs: () => number): Quota {
  let resetMs: number | undefined;
  for (const { word, unitMs } of DIALECTS.resetNames) {
    const value = field(headers, name.replace('remaining', word));
    if (value !== undefined) resetMs ??= longestWait(value, unitMs, serverNowMs())?.ms;
  }
  return { remaining, resetMs, countsRequests: !/token|byte|image/.test(name) };
}

type Keys = ReadonlyMap<string, BareItem | unknown>;

/** Drafts 8 to 12 are a list with one limit an item. Draft 7 and Zendesk are a dictionary of one limit. */
function structuredLimits(value: string): Keys[] {
  try {
    if (!/^[a-z]+=/.test(value.trimStart())) return parseList(value).map(([, parameters]) => parameters);
    const members = [...parseDictionary(value)];
    return [
      new Map(members.flatMap(([key, [item, parameters]]) => [[key, item], ...parameters] as [string, unknown][])),
    ];
  } catch {
    // RFC 9651 section 4.2: a field that does not parse is ignored whole.
    return [];
  }
}

function fromKeys(keys: Keys, serverNowMs: () => number): Quota {
  const first = (names: readonly string[]): number | undefined =>
    names.map((name) => keys.get(name)).find((value): value is number => typeof value === 'number' && value >= 0);
  const reset = first(DIALECTS.quotaKeys.reset);
  return {
    remaining: first(DIALECTS.quotaKeys.remaining),
    resetMs: reset === undefined ? undefined : parseWait(String(reset), 1000, serverNowMs())?.ms,
    countsRequests: true,
  };
}
