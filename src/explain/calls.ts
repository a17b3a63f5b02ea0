import type { Directory } from './directory.js';
import { inferRetries } from './infer-retries.js';
import type { Attempt, Call, Handler } from './model.js';
import { groupBy } from './tally.js';

/** A redirect and the request that follows it to the same service are one attempt, which ends as the latter does. */
function withoutRedirects(requests: Attempt[]): Attempt[] {
  if (!requests.some(({ outcome }) => outcome === 'redirect')) return requests;
  const lastStartMs = requests.reduce((latest, { span }) => Math.max(latest, span.startMs), -Infinity);
  return requests.filter(({ outcome, span }) => outcome !== 'redirect' || span.startMs >= lastStartMs);
}

const inOrder = (a: Attempt, b: Attempt): number => a.span.attempt - b.span.attempt || a.span.startMs - b.span.startMs;

/** Groups a handler's requests into calls: by stormbrake's own record where there is one, and otherwise by inference. */
export function callsOf({ service: from, requests }: Handler, directory: Directory): Call[] {
  const [only] = requests;
  if (only && requests.length === 1) return [{ from, to: directory.nameOf(from, only), attempts: requests }];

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
        calls.push({ from, to, attempts });
      }
    }
  }
  return calls;
}
