import { LRUCache } from 'lru-cache';

export interface FailedAttempt {
  readonly number: number;
  /** This attempt or an earlier one met a fault, rather than only throttles and refusals. */
  readonly faulted: boolean;
}

interface Unanswered {
  readonly attempts: FailedAttempt[];
  failedAtMs: number;
}

/** Longer than the backoff of common clients. */
const MEMORY_MS = 30_000;
const MAX_CHARACTERS = 4_000_000;
/** What an entry costs beyond its key, so that short keys are bounded in number too. */
const ENTRY_CHARACTERS = 200;
const MAX_ATTEMPTS_PER_CALL = 32;

/**
 * Requests that we recently failed, by which unmarked retries are recognised. Each failure explains one later request
 * and no more, so identical requests sent side by side are not taken for retries of each other.
 */
export class FailedCalls {
  readonly #calls = new LRUCache<string, Unanswered>({
    maxSize: MAX_CHARACTERS,
    sizeCalculation: (_, identity) => identity.length + ENTRY_CHARACTERS,
  });
  #lastFailureAtMs = -Infinity;

  get size(): number {
    return this.#calls.size;
  }

  /** False on a healthy server, which then need not work out any request's identity. */
  any(nowMs: number): boolean {
    return nowMs - this.#lastFailureAtMs < MEMORY_MS;
  }

  add(identity: string, attempt: FailedAttempt, nowMs: number): void {
    this.#forgetOld(nowMs);
    const call = this.#recent(identity, nowMs) ?? { attempts: [], failedAtMs: nowMs };
    if (call.attempts.length < MAX_ATTEMPTS_PER_CALL) call.attempts.push(attempt);
    call.failedAtMs = nowMs;
    this.#calls.set(identity, call);
    this.#lastFailureAtMs = nowMs;
  }

  /** The failed attempt that a request with this identity repeats, if there is one. */
  take(identity: string, nowMs: number): FailedAttempt | undefined {
    const call = this.#recent(identity, nowMs);
    const attempt = call?.attempts.shift();
    if (call?.attempts.length === 0) this.#calls.delete(identity);
    return attempt;
  }

  #forgetOld(nowMs: number): void {
    const oldest = (): Unanswered | undefined => this.#calls.rvalues().next().value ?? undefined;
    while (nowMs - (oldest()?.failedAtMs ?? nowMs) >= MEMORY_MS) this.#calls.pop();
  }

  #recent(identity: string, nowMs: number): Unanswered | undefined {
    const call = this.#calls.peek(identity);
    return call && nowMs - call.failedAtMs < MEMORY_MS ? call : undefined;
  }
}
