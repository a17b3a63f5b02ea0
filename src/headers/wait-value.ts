import { parseHttpDate } from './http-date.js';

const DECIMAL = /^\d+(?:\.\d+)?$/;
const DURATION = /^(?:\d+(?:\.\d+)?(?:ns|us|µs|ms|s|m|h|d))+$/;
const DURATION_PART = /([\d.]+)(\D+)/g;
const UNIT_MS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };
// The zone is required: without one, the instant would depend on where this process runs.
const ISO_TIME = /^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:[Zz]|[+-]\d\d:?\d\d)$/;
/** No real delay is 31 years long, and no real Unix time in seconds is 31,000 years away. */
const UNIX_SECONDS_FROM = 1e9;
const UNIX_MS_FROM = 1e12;
const MAX_LENGTH = 64;

export interface Wait {
  readonly ms: number;
  /** It was written as a point in time, not as a length of time. */
  readonly instant: boolean;
}

/**
 * Reads a wait in any form that providers use: a number of `unitMs`, a Unix time, a Go duration, an ISO time or an
 * HTTP date. The whole value must match. Instants are measured from `serverNowMs`, so the caller's clock does not matter.
 */
export function parseWait(text: string, unitMs: number, serverNowMs: number): Wait | undefined {
  const value = text.trim();
  if (value.length > MAX_LENGTH) return undefined;
  if (DECIMAL.test(value)) {
    const number = Number(value);
    if (number >= UNIX_MS_FROM) return wait(number - serverNowMs, true);
    if (number >= UNIX_SECONDS_FROM && unitMs === 1000) return wait(number * 1000 - serverNowMs, true);
    return wait(number * unitMs, false);
  }
  if (DURATION.test(value)) {
    let ms = 0;
    for (const [, amount, unit] of value.matchAll(DURATION_PART)) ms += Number(amount) * (UNIT_MS[unit as string] ?? 0);
    return wait(ms, false);
  }
  const atMs = ISO_TIME.test(value) ? parseIsoTime(value) : parseHttpDate(value, serverNowMs);
  return atMs === undefined || Number.isNaN(atMs) ? undefined : wait(atMs - serverNowMs, true);
}

/** A field that was sent twice arrives joined by commas, which dates also hold. The longest wait satisfies both. */
export function longestWait(value: string, unitMs: number, serverNowMs: number): Wait | undefined {
  let longest: Wait | undefined;
  for (const part of value.split(/(?<!\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|[A-Z][a-z]{2,5}day)),/)) {
    const wait = parseWait(part, unitMs, serverNowMs);
    if (wait && wait.ms >= (longest?.ms ?? 0)) longest = wait;
  }
  return longest;
}

/** Date.parse alone would roll 31 February into March. */
function parseIsoTime(value: string): number | undefined {
  return new Date(value.slice(0, 10)).getUTCDate() === Number(value.slice(8, 10)) ? Date.parse(value) : undefined;
}

/** Rounds up, but not for the last bit of a decimal fraction: 1.1 seconds is 1100 ms. */
function wait(ms: number, instant: boolean): Wait {
  return { ms: Math.min(Number.MAX_SAFE_INTEGER, Math.max(0, Math.ceil(ms - 1e-3))), instant };
}
