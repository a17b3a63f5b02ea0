import { LRUCache } from 'lru-cache';
import { growingLru } from '../policy/lru.js';
import type { Claim, ClaimResult, Finished, RecordRules, Records } from './store.js';

interface Entry {
  readonly fingerprint: string;
  readonly token: string;
  readonly takenOver: boolean;
  readonly writtenAtMs: number;
  leased: boolean;
  readonly rules: RecordRules;
  /** Set once the run has finished. */
  readonly status: number | undefined;
}

type Queue = LRUCache<string, Entry>;

/** More than one, so that a backlog of expired records shrinks, and few, so that no request pays for all of it. */
const EXPIRIES_PER_CLAIM = 4;

const hasExpired = ({ writtenAtMs, rules }: Entry, nowMs: number): boolean => writtenAtMs + rules.ttlMs <= nowMs;

/** Every idempotency record of one memory store. A live record is never dropped, though its answer may be. */
export class RecordTable {
  /** One for each lifetime, so that each expires from its old end. They never evict. */
  readonly #queues = new Map<number, Queue>();
  readonly #answers: LRUCache<string, string>;
  #warned = false;

  constructor(
    private readonly maxRecords: number,
    maxAnswersBytes: number,
    private readonly now = (): number => performance.now(),
  ) {
    this.#answers = new LRUCache({ maxSize: maxAnswersBytes, sizeCalculation: (answer) => answer.length + 1 });
  }

  under(rules: RecordRules): Records {
    return {
      claim: (claim) => this.#claim(claim, rules),
      renew: (claim) => {
        const entry = this.#live(claim.id);
        if (!entry || (entry.token === claim.token && entry.status === undefined)) {
          this.#write(claim, rules, entry?.takenOver ?? false, undefined);
        }
      },
      finish: (claim, status, answer): Finished => {
        const entry = this.#live(claim.id);
        if (entry && entry.token !== claim.token) return 'superseded';
        this.#write(claim, rules, entry?.takenOver ?? false, status);
        if (answer !== undefined) this.#answers.set(claim.id, answer);
        return 'stored';
      },
      release: ({ id, token }) => {
        const entry = this.#live(id);
        if (entry?.token !== token || entry.status !== undefined) return;
        // The run that it took over from is as much in doubt as it was.
        if (entry.takenOver) entry.leased = false;
        else this.#delete(id);
      },
    };
  }

  #claim(claim: Claim, rules: RecordRules): ClaimResult {
    const entry = this.#live(claim.id);
    if (!entry) {
      if (!this.#hasRoom()) return { kind: 'unavailable' };
      this.#write(claim, rules, false, undefined);
      return { kind: 'claimed' };
    }
    if (entry.fingerprint !== claim.fingerprint) return { kind: 'mismatch' };
    if (entry.status !== undefined) return { kind: 'done', status: entry.status, answer: this.#answers.get(claim.id) };
    if (entry.leased && this.now() < entry.writtenAtMs + entry.rules.leaseMs) return { kind: 'running' };
    if (!rules.takeOver) return { kind: 'lapsed' };
    this.#write(claim, rules, true, undefined);
    return { kind: 'taken-over' };
  }

  #live(id: string): Entry | undefined {
    for (const queue of this.#queues.values()) {
      const entry = queue.peek(id);
      if (!entry) continue;
      if (!hasExpired(entry, this.now())) return entry;
      this.#delete(id);
    }
    return undefined;
  }

  #write({ id, fingerprint, token }: Claim, rules: RecordRules, takenOver: boolean, status: number | undefined): void {
    for (const [ttlMs, queue] of this.#queues) if (ttlMs !== rules.ttlMs) queue.delete(id);
    let queue = this.#queues.get(rules.ttlMs);
    if (!queue) {
      queue = growingLru(Number.MAX_SAFE_INTEGER);
      this.#queues.set(rules.ttlMs, queue);
    }
    queue.set(id, { fingerprint, token, takenOver, writtenAtMs: this.now(), leased: true, rules, status });
  }

  #delete(id: string): void {
    for (const queue of this.#queues.values()) queue.delete(id);
    this.#answers.delete(id);
  }

  #hasRoom(): boolean {
    const nowMs = this.now();
    let size = 0;
    for (const queue of this.#queues.values()) {
      for (let count = 0; count < EXPIRIES_PER_CLAIM; count++) {
        const id = queue.rkeys().next().value;
        if (typeof id !== 'string' || !hasExpired(queue.peek(id) as Entry, nowMs)) break;
        this.#delete(id);
      }
      size += queue.size;
    }
    if (size < this.maxRecords) return true;
    if (!this.#warned) {
      process.emitWarning(
        `memoryStore(): all ${this.maxRecords} idempotency records are live, so new keys are refused. Lower "ttlMs", raise "maxRecords", or use redisStore().`,
        { code: 'STORMBRAKE_STORE' },
      );
    }
    this.#warned = true;
    return false;
  }
}
