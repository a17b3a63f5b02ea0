import type { NextFunction, Request, Response } from 'express';
import { idempotencySchema } from '../../config/idempotency-options.js';
import { resolveOptions } from '../../config/schema.js';
import { parseIdempotencyKey } from '../../headers/idempotency-key.js';
import { HEADER } from '../../headers/wire.js';
import { digest, uniqueToken } from '../../stores/digest.js';
import { memoryStore } from '../../stores/memory.js';
import type { Claim, ClaimResult, Store } from '../../stores/store.js';
import {
  countFallback,
  countIdempotency,
  type IdempotencyResult,
  idempotencyResults,
  storeFallbacks,
} from '../../telemetry/store-metrics.js';
import { wrongResult } from '../callback-result.js';
import { checkCalled, type Middleware, MountingError } from '../mounting.js';
import { type Problem, sendProblem } from '../refusal.js';
import { shareShapes } from '../share-shape.js';
import { refuseForStore } from '../store-refusal.js';
import { Visit } from '../visit.js';
import { fingerprintOf, OWNER } from './fingerprint.js';
import { INVALID, MISMATCH, notKept, RUNNING, UNKNOWN } from './problems.js';
import { watchRun } from './run.js';
import { replay } from './stored-answer.js';

export interface IdempotencyOptions {
  /** Whose keys these are: a user's or a tenant's id. Nobody is replayed an answer from another scope. */
  readonly scope: (req: Request) => string | number | null | undefined;
  /** Answer 400 to a POST or PATCH that has no key. @default false */
  readonly required?: boolean | undefined;
  /** @default memoryStore() */
  readonly store?: Store | undefined;
  /** How long a key is remembered. @default 24 hours with `store`, and 1 hour without */
  readonly ttlMs?: number | undefined;
  /** How soon a run whose process has died is known to be in doubt. A live run renews it. @default 10_000 */
  readonly leaseMs?: number | undefined;
  /** How long a run is waited for after its caller has hung up, before it is in doubt. @default 300_000 */
  readonly abandonedMs?: number | undefined;
  /** A larger body is not kept for replay. Its key still prevents a second run. @default 1 MiB */
  readonly maxAnswerBytes?: number | undefined;
  /** What is compared in place of `req.body`: bytes, or a value that JSON can hold. Uploads need it. */
  readonly fingerprint?: ((req: Request) => unknown) | undefined;
  /** Asked as the answer ends. True says that nothing took effect, so the key may be used again. */
  readonly release?: ((req: Request, res: Response) => boolean) | undefined;
  /** After a run that is in doubt: answer 500, or run the handler again, and tell it so. @default 'refuse' */
  readonly whenUnknown?: 'refuse' | 'run' | undefined;
}

/** `res.locals.idempotency`, while the handler of a keyed request runs. */
export interface IdempotentRun {
  readonly key: string;
  /** An earlier run may have taken effect. Only with `whenUnknown: 'run'`. */
  readonly again: boolean;
}

const SAFE_METHODS = new Set(['GET', 'HEAD', 'OPTIONS', 'TRACE', 'QUERY']);
const RUNNING_WAIT_MS = 1000;

const running = new WeakSet<Visit>();

function note(visit: Visit, result: IdempotencyResult): void {
  countIdempotency(result);
  visit.span?.idempotency(result);
}

function decline(visit: Visit, result: IdempotencyResult, answer: Problem): void {
  note(visit, result);
  if (result !== 'running') visit.res.setHeader(HEADER.shouldRetry, 'false');
  sendProblem(visit.res, answer, result === 'running' ? RUNNING_WAIT_MS : undefined);
}

function scopeText(scope: unknown): string {
  if ((typeof scope === 'string' && scope !== '') || Number.isFinite(scope)) return String(scope);
  throw wrongResult(OWNER, 'scope', scope, 'a string or a number, so mount it after authentication');
}

/** Runs a write once for each Idempotency-Key, and answers its repeats with the first answer. */
export function idempotency(input: IdempotencyOptions): Middleware {
  checkCalled('idempotency', input);
  const settings = resolveOptions(OWNER, idempotencySchema, input);
  const { ttlMs, leaseMs, whenUnknown, store = memoryStore() } = settings;
  const records = store.records({ ttlMs, leaseMs, takeOver: whenUnknown === 'run' });
  let warned = false;
  idempotencyResults();
  storeFallbacks();

  /** The caller's Content-Type or the order of the parsers is wrong, and only the application can tell which. */
  function reportUnparsed(): void {
    if (warned) return;
    warned = true;
    process.emitWarning(
      `${OWNER}: a write was answered 415, as no earlier parser read its body. If its parser is mounted later, move it up.`,
      { code: 'STORMBRAKE_MOUNTING' },
    );
  }

  function act(result: ClaimResult, visit: Visit, claim: Claim, key: string, next: NextFunction): void {
    const { req, res } = visit;
    const won = result.kind === 'claimed' || result.kind === 'taken-over';
    if (res.headersSent) {
      // Other middleware, such as a timeout, answered while the store was being asked.
      if (won) records.release(claim);
    } else if (won) {
      const again = result.kind === 'taken-over';
      note(visit, again ? 'ran-again' : 'ran');
      running.add(visit);
      res.locals.idempotency = { key, again } satisfies IdempotentRun;
      watchRun(visit, claim, records, settings);
      visit.proceed(next);
    } else if (result.kind === 'done') {
      if (result.answer === undefined) decline(visit, 'not-kept', notKept(result.status));
      else {
        note(visit, 'replayed');
        replay(res, result.status, result.answer);
      }
    } else if (result.kind === 'running') decline(visit, 'running', RUNNING);
    else if (result.kind === 'mismatch') decline(visit, 'mismatch', MISMATCH);
    else if (result.kind === 'lapsed') decline(visit, 'unknown', UNKNOWN);
    else {
      countFallback('idempotency');
      note(visit, 'store-failed');
      refuseForStore(req, res, stormbrakeIdempotency);
    }
  }

  function stormbrakeIdempotency(req: Request, res: Response, next: NextFunction): void {
    const { method } = req;
    const field = req.headers[HEADER.idempotencyKey];
    const needsKey = settings.required && (method === 'POST' || method === 'PATCH');
    if (SAFE_METHODS.has(method) || (field === undefined && !needsKey)) {
      next();
      return;
    }
    shareShapes(req, res);
    const visit = Visit.of(req, res);
    if (running.has(visit)) throw new MountingError(`${OWNER}: it is mounted twice on this route. Remove one.`);
    const key = field === undefined ? undefined : parseIdempotencyKey(String(field));
    if (key === undefined) {
      decline(visit, 'invalid', field === undefined ? INVALID.missing : INVALID.malformed);
      return;
    }
    const id = digest(JSON.stringify([scopeText(settings.scope(req)), key]));
    const fingerprint = fingerprintOf(req, settings.fingerprint);
    if (typeof fingerprint !== 'string') {
      if (fingerprint.fault === 'unparsed') reportUnparsed();
      decline(visit, 'invalid', INVALID[fingerprint.fault]);
      return;
    }

    const claim = { id, fingerprint, token: uniqueToken() };
    const result = records.claim(claim);
    if (!('then' in result)) act(result, visit, claim, key, next);
    else {
      result
        .catch((): ClaimResult => ({ kind: 'unavailable' }))
        .then((settled) => act(settled, visit, claim, key, next))
        .catch(next);
    }
  }

  return stormbrakeIdempotency as Middleware;
}
