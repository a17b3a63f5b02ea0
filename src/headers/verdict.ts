import type { AttemptClass, HintSource } from '../policy/vocabulary.js';
import { type BodyPath, DIALECTS } from './dialects.js';
import { parseHttpDate } from './http-date.js';
import { field, type Headers, readQuotas } from './quota.js';
import { longestWait, parseWait } from './wait-value.js';
import { HEADER, parseRefused, type Refused } from './wire.js';

export interface Hint {
  readonly ms: number;
  readonly source: HintSource;
}

/** What a failed response says about trying again. */
export interface Verdict {
  readonly class: AttemptClass;
  /** Present even for a terminal class, where it is not obeyed unless the class is overridden. */
  readonly hint: Hint | undefined;
  readonly vetoed: boolean;
  readonly refused: Refused | undefined;
}

export interface FailedResponse {
  readonly status: number;
  readonly headers: Headers;
  /** The parsed body, if it was JSON. */
  readonly json?: unknown;
}

/** The server's own clock if it gave it, so that skew does not matter; else `wallNowMs`. */
export function serverClock(headers: Headers, wallNowMs: number): () => number {
  let nowMs: number | undefined;
  return () => {
    nowMs ??= parseHttpDate(field(headers, 'date')?.trim() ?? '', wallNowMs) ?? wallNowMs;
    return nowMs;
  };
}

export function readVerdict(response: FailedResponse, wallNowMs: number): Verdict {
  const { status, headers, json } = response;
  const serverNowMs = serverClock(headers, wallNowMs);
  const rule = DIALECTS.bodyRules.find(
    ({ statuses, paths, value }) =>
      statuses.includes(status) && paths.some((path) => valuesAt(json, path).some((found) => value.test(found))),
  );
  const hint =
    headerHint(headers, serverNowMs) ??
    quotaHint(response, serverNowMs) ??
    bodyHint(json, serverNowMs) ??
    (rule?.waitMs === undefined ? undefined : { ms: rule.waitMs, source: 'body' });

  const refused = parseRefused(headers[HEADER.refused]);
  // A proxy that repeats the field must not cancel a veto.
  const told = DIALECTS.shouldRetry
    .flatMap((name) => field(headers, name)?.split(',') ?? [])
    .map((word) => word.trim().toLowerCase());
  const byRefusal = refused && (refused.reason === 'quota' ? 'throttled' : 'overloaded');
  const byStatus = DIALECTS.statuses[status] ?? (hint && DIALECTS.statusesWithHint[status]);
  return {
    class: byRefusal ?? rule?.class ?? byStatus ?? (told.includes('true') ? 'transient' : 'terminal'),
    hint,
    vetoed: told.includes('false'),
    refused,
  };
}

function headerHint(headers: Headers, serverNowMs: () => number): Hint | undefined {
  for (const { name, unitMs } of DIALECTS.waitHeaders) {
    const value = field(headers, name);
    const wait = value === undefined ? undefined : longestWait(value, unitMs, serverNowMs());
    if (wait) return { ms: wait.ms, source: wait.instant ? 'http-date' : unitMs === 1 ? 'milliseconds' : 'seconds' };
  }
  return undefined;
}

/** Quota headers ride on every response. Only a spent limit explains a refusal, and every spent one must clear. */
function quotaHint({ status, headers }: FailedResponse, serverNowMs: () => number): Hint | undefined {
  const resets = readQuotas(headers, serverNowMs)
    .filter(({ remaining }) => (remaining === undefined ? status === 429 : remaining < 1))
    .flatMap(({ resetMs }) => resetMs ?? []);
  return resets.length > 0 ? { ms: Math.max(...resets), source: 'ratelimit-reset' } : undefined;
}

function bodyHint(json: unknown, serverNowMs: () => number): Hint | undefined {
  for (const { path, unitMs } of DIALECTS.bodyWaits) {
    for (const value of valuesAt(json, path)) {
      const wait = parseWait(value, unitMs, serverNowMs());
      if (wait) return { ms: wait.ms, source: 'body' };
    }
  }
  return undefined;
}

/** The strings and numbers at `path`, as text. */
function valuesAt(json: unknown, path: BodyPath): string[] {
  let values: unknown[] = [json];
  for (const key of path) values = values.flat().map((value) => (value as Record<string, unknown> | null)?.[key]);
  return values.filter((value) => typeof value === 'string' || typeof value === 'number').map(String);
}
