/** The request being served, as far as a call made for it needs to know. */
export interface Parent {
  readonly deadlineAtMs: number;
  readonly servingRetry: boolean;
  readonly answered: boolean;
}

// The share of the inherited time that is kept back, so that our own answer reaches a caller who is still waiting.
const MARGIN_SHARE = 0.1;
const MAX_MARGIN_MS = 500;
// An attempt with less time than this would load the server for an answer that nobody waits for.
const USEFUL_SHARE = 0.1;
const MAX_USEFUL_MS = 50;
// However slow replies have been, a call may wait for the rest of its time.
const MAX_REPLY_SHARE = 0.75;

/** A call's own deadline and the one that it inherits. */
export class Deadline {
  #ownAtMs: number;
  readonly #inheritedAtMs: number;
  readonly #usefulMs: number;

  constructor(
    readonly startedAtMs: number,
    readonly ownMs: number,
    private readonly parent: Parent | undefined,
  ) {
    const inheritedMs = (parent?.deadlineAtMs ?? Infinity) - startedAtMs;
    this.#ownAtMs = startedAtMs + ownMs;
    this.#inheritedAtMs = startedAtMs + inheritedMs - Math.min(MAX_MARGIN_MS, inheritedMs * MARGIN_SHARE);
    this.#usefulMs = Math.max(1, Math.min(MAX_USEFUL_MS, Math.min(ownMs, inheritedMs) * USEFUL_SHARE));
  }

  /** The inherited deadline is the nearer one. It lapses once the request being served has been answered. */
  get inherited(): boolean {
    return this.#inheritedAtMs < this.#ownAtMs && !this.parent?.answered;
  }

  /** When an attempt is cut. A write is never cut for the caller's sake: that would only leave its fate unknown. */
  cutAtMs(changesState: boolean): number {
    return this.inherited && !changesState ? this.#inheritedAtMs : this.#ownAtMs;
  }

  /** The last moment at which a wait may end. */
  get lastSendAtMs(): number {
    return this.cutAtMs(false) - this.#usefulMs;
  }

  /** When a call must leave a queue. With less time than a reply takes, it would only use up another call's turn. */
  lastTurnAtMs(replyMs: number, nowMs: number): number {
    const { lastSendAtMs } = this;
    return lastSendAtMs - Math.min(replyMs, (lastSendAtMs - nowMs) * MAX_REPLY_SHARE);
  }

  /** Gives back time that the deadline does not govern: a stream's upload. */
  extend(ms: number): void {
    this.#ownAtMs += ms;
  }
}
