import type { IdempotencySettings } from '../../config/idempotency-options.js';
import { HEADER } from '../../headers/wire.js';
import type { Claim, Finished, Records } from '../../stores/store.js';
import { countFallback, countIdempotency } from '../../telemetry/store-metrics.js';
import { isYesOrWarn } from '../callback-result.js';
import type { Visit } from '../visit.js';
import { OWNER } from './fingerprint.js';
import { Recording } from './recording.js';

const RENEWALS_PER_LEASE = 3;

function report(finished: Finished): void {
  if (finished === 'superseded') countIdempotency('superseded');
  else if (finished === 'store-failed') countFallback('idempotency');
}

/** Holds a claim while the handler works, and stores its answer. A hang-up does not stop a handler, so it ends nothing. */
export function watchRun(visit: Visit, claim: Claim, records: Records, settings: IdempotencySettings): void {
  const { req, res } = visit;
  const { leaseMs, abandonedMs, maxAnswerBytes, release } = settings;
  const route: unknown = req.route;
  const gapMs = leaseMs / RENEWALS_PER_LEASE;
  const recording = new Recording(res, maxAnswerBytes, answered);
  const timer = setInterval(renew, gapMs).unref();
  let abandonedForMs = 0;
  let silentForMs = 0;
  let writes = 0;

  function finish(answer: string | undefined): void {
    const finished = records.finish(claim, recording.status as number, answer);
    if (typeof finished === 'string') report(finished);
    else finished.then(report);
  }

  function answered(): void {
    clearInterval(timer);
    if (visit.admission === 'refused') {
      // A limiter mounted later turned it away. No handler had run if it says so, or if no route has come between.
      if (res.hasHeader(HEADER.refused) || req.route === route) records.release(claim);
      else finish(undefined);
    } else if (release && isYesOrWarn(OWNER, 'release', () => release(req, res))) records.release(claim);
    else finish(recording.answer());
  }

  function renew(): void {
    if (visit.gone) {
      abandonedForMs += gapMs;
      silentForMs = recording.writes === writes ? silentForMs + gapMs : 0;
      writes = recording.writes;
    }
    // A stream that is piped to a lost caller stops for good, and so does a handler that throws in mid-answer.
    const cutShort = recording.status !== undefined && silentForMs >= leaseMs;
    if (!cutShort && abandonedForMs <= abandonedMs) {
      records.renew(claim);
      return;
    }
    // An answer that comes after all is still stored.
    clearInterval(timer);
    if (recording.status !== undefined) finish(undefined);
  }
}
