import type { Directory } from './directory.js';
import { endedAt, inferRetries } from './infer-retries.js';
import type { Attempt, Call, Handler } from './model.js';
import { isFailure, type Span } from './span.js';
import { groupBy } from './tally.js';

/** A redirect and the request that follows it to the same service are one attempt, which ends as the latter does. */
function withoutRedirects(requests: Attempt[]): Attempt[] {
  if (!requests.some(({ outcome }) => outcome === 'redirect')) return requests;
  const lastStartMs = requests.reduce((latest, { span }) => Math.max(latest, span.startMs), -Infinity);
  return requests.filter(({ outcome, span }) => outcome !== 'redirect' || span.startMs >= lastStartMs);
}

const inOrder = (a: Attempt, b: Attempt): number => a.span.attempt - b.span.attempt || a.span.startMs - b.span.startMs;

/** urllib3, OkHttp and proxies retry beneath the client's span, so only the server's spans show each attempt. */
function unfolded(attempt: Attempt): Attempt[] {
  const { served, alsoServed, owner, outcome } = attempt;
  if (!served?.span || !alsoServed) return [attempt];
  const { service, request } = served.span;
  const seen = [served, ...alsoServed]
    .map((handler): Attempt => {
      const span = handler.span as Span;
      // A server that is too slow still records the answer that nobody waited for.
      const late = outcome === 'timeout' && !isFailure(span.outcome);
      return { span, outcome: late ? outcome : span.outcome, owner, served: handler };
    })
    .sort((a, b) => a.span.startMs - b.span.startMs);
  // An untraced service that passes the trace on looks the same, but its requests differ, or follow no failure.
  const alike = seen.every(({ span }) => span.service === service && span.request === request);
  const retried = (before: Attempt, index: number): boolean =>
    before.outcome === 'timeout' ||
    (isFailure(before.outcome) && endedAt(before) <= (seen[index + 1]?.span.startMs ?? 0));
  return alike && seen.slice(0, -1).every(retried) ? seen : [attempt];
}

function callOf(from: string, to: string, sent: Attempt[]): Call {
  const attempts = sent.some(({ alsoServed }) => alsoServed) ? sent.flatMap(unfolded) : sent;
  return { from, to, attempts, hiddenRetries: attempts.length - sent.length };
}

/** Groups a handler's requests into calls: by stormbrake's own record where there is one, and otherwise by inference. */
export function callsOf({ service: from, requests }: Handler, directory: Directory): Call[] {
  const [only] = requests;
  if (only && requests.length === 1) return [callOf(from, directory.nameOf(from, only), requests)];

  const calls: Call[] = [];
  for (const [to, sent] of groupBy(requests, (request) => directory.nameOf(from, request))) {
    for (const [owner, owned] of groupBy(sent, (request) => request.owner)) {
      const kept = withoutRedirects(owned);
      const chains = owner
        ? [kept.sort(inOrder)]
        : [...groupBy(kept, ({ span }) => span.request).values()].flatMap(inferRetries);
      for (const attempts of chains) {
        // A caller that cancels a request and sends it again had tired of waiting.
        for (const attempt of attempts.slice(0, -1)) if (attempt.outcome === 'cancelled') attempt.outcome = 'timeout';
        calls.push(callOf(from, to, attempts));
      }
    }
  }
  return calls;
}
