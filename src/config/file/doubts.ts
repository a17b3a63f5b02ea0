// What is legal in a policy file, but probably not what was meant.
import type { DestinationOptions } from '../client-options.js';
import { destinationSettings } from '../destination-settings.js';
import { formatDuration } from '../duration.js';
import { ATTEMPT_TIMEOUT_MS, defaultDeadlineMs } from '../timers.js';
import { LIMITS } from './file-schema.js';
import type { Finding } from './policy-error.js';
import type { PolicyFile } from './read-policy.js';

const DAY_MS = 86_400_000;
const REVIEW_DAYS = 365;

type Doubt = readonly [option: string, message: string];

/** A `rate` with no date of its own has that of the destination around it. */
function* aboutReviews(value: unknown, option: string, nowMs: number, datedAbove = false): Iterable<Doubt> {
  if (typeof value !== 'object' || value === null) return;
  const { reviewedAt, source, ...rest } = value as Record<string, unknown>;
  const dated = typeof reviewedAt === 'string';
  if (dated) {
    const days = Math.floor((nowMs - Date.parse(reviewedAt)) / DAY_MS);
    const check = `Check it against ${typeof source === 'string' ? source : 'its source'}.`;
    if (days > REVIEW_DAYS) yield [`${option}.reviewedAt`, `"${option}" was last reviewed ${days} days ago. ${check}`];
    // It is already tomorrow in some time zones.
    if (days < -1) yield [`${option}.reviewedAt`, `"${option}.reviewedAt" is in the future.`];
  } else if (!datedAbove && LIMITS.some((key) => typeof rest[key] === 'number')) {
    yield [option, `"${option}" states a limit, but has no reviewedAt.`];
  }
  for (const [key, inner] of Object.entries(value)) {
    yield* aboutReviews(inner, `${option}.${key}`, nowMs, dated && key === 'rate');
  }
}

/** Only a timer that the file sets can contradict another: a default simply yields to a shorter one. */
function* aboutTimers(client: DestinationOptions, own: DestinationOptions, option: string): Iterable<Doubt> {
  const settings = destinationSettings(client, own);
  const { attemptTimeoutMs, connectTimeoutMs, backoff, rate } = settings;
  const attemptMs = attemptTimeoutMs ?? ATTEMPT_TIMEOUT_MS;
  const deadlineMs = settings.deadlineMs ?? defaultDeadlineMs('interactive', attemptMs);
  const retries = settings.maxAttempts !== 1;
  const deadline = `deadlineMs (${formatDuration(deadlineMs)})`;

  // A contradiction that is wholly inherited is reported once, where it was written.
  function* doubt(keys: readonly (keyof DestinationOptions)[], message: string): Iterable<Doubt> {
    const key = keys.find((each) => own[each] !== undefined);
    if (key) yield [`${option}.${key}`, `In "${option}", ${message}.`];
  }

  if (attemptTimeoutMs !== undefined && (attemptMs > deadlineMs || (retries && attemptMs === deadlineMs))) {
    const effect = attemptMs > deadlineMs ? 'it never fires' : 'an attempt that times out is never retried';
    const keys = ['attemptTimeoutMs', 'deadlineMs'] as const;
    yield* doubt(keys, `attemptTimeoutMs (${formatDuration(attemptMs)}) is not under ${deadline}, so ${effect}`);
  }
  if (connectTimeoutMs !== undefined && connectTimeoutMs > Math.min(attemptMs, deadlineMs)) {
    const shorter = attemptMs < deadlineMs ? `attemptTimeoutMs (${formatDuration(attemptMs)})` : deadline;
    const keys = ['connectTimeoutMs', 'attemptTimeoutMs', 'deadlineMs'] as const;
    yield* doubt(keys, `connectTimeoutMs (${formatDuration(connectTimeoutMs)}) is over ${shorter}, so it never fires`);
  }
  if (retries && backoff.baseMs >= deadlineMs) {
    const base = `backoff.baseMs (${formatDuration(backoff.baseMs)})`;
    yield* doubt(['backoff', 'deadlineMs'], `${base} is not under ${deadline}, so there is seldom time for a retry`);
  }
  if (rate && rate.windowMs / rate.limit >= deadlineMs) {
    const pace = `rate allows one request in ${formatDuration(Math.round(rate.windowMs / rate.limit))}`;
    yield* doubt(['rate', 'deadlineMs'], `${pace}, so a call that must wait its turn will outlast ${deadline}`);
  }
}

export function doubtsAbout({ sections: { client }, annotated, at }: PolicyFile, nowMs: number): Finding[] {
  const destinations = Object.entries(client.destinations ?? {});
  return [
    ...Object.entries(annotated).flatMap(([name, section]) => [...aboutReviews(section, name, nowMs)]),
    ...aboutTimers({}, client, 'client'),
    ...destinations.flatMap(([name, own]) => [...aboutTimers(client, own, `client.destinations.${name}`)]),
  ]
    .map(([option, message]) => at(option, message))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
}
