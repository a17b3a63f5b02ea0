import { setTimeout as sleep } from 'node:timers/promises';
import { evaluate, isReply, type RedisClient } from './client.js';
import { Patience } from './patience.js';
import type { Reply, Script } from './script.js';

/** A script holds up every other user of the server while it runs. */
const MAX_BATCH = 256;
/** After a failure nothing is sent for this long, so that requests do not each wait to learn of it. */
const PAUSE_MS = 500;
/** Operations that were given up on stay in the client's queue until it hears of them. */
const MAX_OVERDUE = 10_000;
/** Keys fall on shards at random, so this many failures in a row are hardly ever all one shard's. */
const FAILURES_OF_A_CLUSTER = 8;
const REDELIVERY_GAP_MS = 100;
const WARNING_GAP_MS = 60_000;

export class StoreUnavailable extends Error {
  override readonly name = 'StoreUnavailable';

  /** `settled` is there if the operation was sent. It may have run, or may yet, but not once that has resolved. */
  constructor(
    message: string,
    readonly settled?: Promise<void>,
  ) {
    super(message);
  }
}

const NOT_SENT = new StoreUnavailable('The store has just failed, and was not asked.');

interface Operation {
  readonly key: string;
  readonly args: readonly string[];
  resolve(reply: Reply): void;
  reject(error: StoreUnavailable): void;
}

function append<Key>(groups: Map<Key, Operation[]>, key: Key, operation: Operation): void {
  const group = groups.get(key);
  if (group) group.push(operation);
  else groups.set(key, [operation]);
}

/** The way to the server. The operations of one loop turn travel together, and none waits longer than the timeout. */
export class Link {
  readonly #patience: Patience;
  #queued = new Map<Script, Operation[]>();
  /** The server has refused a script with keys in several slots. Proxies do so too, so the client's kind cannot tell. */
  #sharded = false;
  #pausedUntilMs = 0;
  #answers = 0;
  /** The failures since the last answer, of which those that were on their way with the first count as one. */
  #failures = 0;
  #overdue = 0;
  #warnedAtMs = -Infinity;

  constructor(
    private readonly client: RedisClient,
    private readonly timeoutMs: number,
  ) {
    this.#patience = new Patience(timeoutMs);
  }

  /** Rejects with StoreUnavailable. */
  run(script: Script, key: string, args: readonly string[]): Promise<Reply> {
    if (this.#overdue >= MAX_OVERDUE || (this.#down && performance.now() < this.#pausedUntilMs)) {
      return Promise.reject(NOT_SENT);
    }
    if (this.#queued.size === 0) setImmediate(this.flush);
    return new Promise((resolve, reject) => append(this.#queued, script, { key, args, resolve, reject }));
  }

  /** Repeats an operation that is safe to repeat until it is answered. Undefined if `forMs` was not enough. */
  async deliver(script: Script, key: string, args: readonly string[], forMs: number): Promise<Reply | undefined> {
    const untilMs = performance.now() + forMs;
    do {
      try {
        return await this.run(script, key, args);
      } catch (error) {
        await (error as StoreUnavailable).settled;
        await sleep(REDELIVERY_GAP_MS, undefined, { ref: false });
      }
    } while (performance.now() < untilMs);
    return undefined;
  }

  /** Hands the client what is queued, without waiting for the end of the turn. */
  readonly flush = (): void => {
    const queued = this.#queued;
    if (queued.size === 0) return;
    this.#queued = new Map();
    // This turn's operations test the server, and the others keep away until they have been answered.
    if (this.#down) this.#pausedUntilMs = performance.now() + this.timeoutMs;
    for (const [script, operations] of queued) this.#dispatch(script, operations);
  };

  get #down(): boolean {
    return this.#failures >= (this.#sharded ? FAILURES_OF_A_CLUSTER : 1);
  }

  #dispatch(script: Script, operations: Operation[]): void {
    const byKey = new Map<string, Operation[]>();
    if (this.#sharded) for (const operation of operations) append(byKey, operation.key, operation);
    for (const group of this.#sharded ? byKey.values() : [operations]) {
      for (let from = 0; from < group.length; from += MAX_BATCH)
        this.#send(script, group.slice(from, from + MAX_BATCH));
    }
  }

  #send(script: Script, batch: Operation[]): void {
    const keys: string[] = [];
    const args: string[] = [];
    for (const operation of batch) {
      keys.push(operation.key);
      args.push(...operation.args);
    }
    const before = { answers: this.#answers, failures: this.#failures };
    const giveUp = (): void => {
      this.#overdue += batch.length;
      this.#fail(batch, before, new StoreUnavailable(`no answer in ${this.timeoutMs} ms`, settled));
    };
    const inTime = (): boolean => {
      if (this.#patience.stop(giveUp)) return true;
      this.#overdue -= batch.length;
      return false;
    };
    this.#patience.start(giveUp);
    const settled: Promise<void> = evaluate(this.client, script, keys, args).then(
      (replies) => {
        if (!inTime()) return;
        this.#answers++;
        this.#failures = 0;
        for (const [index, operation] of batch.entries()) operation.resolve(replies?.[index] as Reply);
      },
      (error: unknown) => {
        if (!inTime()) return;
        if (isReply(error, 'CROSSSLOT') && keys.some((key) => key !== keys[0])) {
          this.#sharded = true;
          this.#dispatch(script, batch);
        } else this.#fail(batch, before, new StoreUnavailable(String(error), settled));
      },
    );
  }

  #fail(batch: Operation[], before: { answers: number; failures: number }, error: StoreUnavailable): void {
    const nowMs = performance.now();
    // If anything else was answered meanwhile, only one shard is in trouble, and the others are worth asking.
    if (this.#answers === before.answers) {
      // Callers pile up on a frozen shard until none is left to ask the others, so failing together shows little.
      if (before.failures > 0 || this.#failures === 0) this.#failures++;
      if (this.#down) this.#pausedUntilMs = nowMs + PAUSE_MS;
    }
    if (nowMs - this.#warnedAtMs >= WARNING_GAP_MS) {
      this.#warnedAtMs = nowMs;
      process.emitWarning(`redisStore(): the store failed: ${error.message}`, { code: 'STORMBRAKE_STORE' });
    }
    for (const operation of batch) operation.reject(error);
  }
}
