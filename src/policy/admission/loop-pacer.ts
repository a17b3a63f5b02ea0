/** The event loop, as far as pacing needs it. */
export interface EventLoop {
  now(): number;
  /** Time spent waiting for I/O so far. It stands still for as long as the loop has work. */
  idleMs(): number;
  /** Connections accepted so far. Node takes one a turn, so after one more may be waiting. */
  accepts(): number;
  /** Calls back after this turn's I/O, in the order asked, with promises settled between calls. */
  nextTurn(callback: () => void): void;
}

/** A loop that has rested within this time has no backlog worth ordering. */
const BUSY_AFTER_MS = 20;
const BEHIND_AFTER_MS = 100;
const MIN_SLICE_MS = 10;
const MAX_SLICE_MS = 100;
/** Reading and refusing cost much less in batches, but a request ages unseen for up to a slice before it is read. */
const SLICE_SHARE_OF_PATIENCE = 0.08;
const MIN_STEPS = 8;
const MIN_ACCEPTING_MS = 15;
/** A longer turn went on handlers' earlier work, not on accepting. */
const MAX_ACCEPT_TURN_MS = 5;
const COSTLY_ANSWERS = 4;
const SWAMPED_MS = 1000;

/**
 * Shares a busy event loop between running handlers and reading new requests. Handlers that burn CPU never have more
 * than one request in flight, so their backlog waits unseen in the kernel, in order of age, until all of it is late.
 * Running them in slices moves that backlog into our queue. It costs nothing while the loop gets to rest.
 */
export class LoopPacer {
  /** Of the callers that wait. */
  patienceMs = 0;
  #idleMs = -1;
  #busySinceMs = 0;
  #acceptsSeen = 0;
  /** Time left for accepting before handlers run again. */
  #acceptingMs = MIN_ACCEPTING_MS;
  #scheduled = false;
  #scheduledAtMs = 0;
  /** When this turn's first request was let through without waiting. */
  #inlineSinceMs = Infinity;
  #workedAtMs = 0;
  #sliceEndsAtMs: number | undefined;
  #started = 0;
  #wanted = false;
  #answeredAtMs = 0;
  #costly = 0;
  #swampedAtMs = -Infinity;

  /** `startNext` starts one waiting request, and returns false if none may start. */
  constructor(
    private readonly loop: EventLoop,
    private readonly startNext: (nowMs: number) => boolean,
  ) {}

  /** Whether a request that has just arrived may run at once. */
  hasTime(nowMs: number): boolean {
    if (this.#busyMs(nowMs) < BUSY_AFTER_MS) return true;
    this.#schedule();
    this.#inlineSinceMs = Math.min(this.#inlineSinceMs, nowMs);
    return nowMs - this.#inlineSinceMs < MIN_SLICE_MS && !this.#accepting(nowMs);
  }

  /** The loop has had no rest for a long while, so whatever still waits is waiting for the CPU. */
  behind(nowMs: number): boolean {
    return this.#busyMs(nowMs) > BEHIND_AFTER_MS;
  }

  /** A handler has answered, with `running` requests like it in flight. */
  answered(running: number, nowMs: number): void {
    const gapMs = nowMs - this.#answeredAtMs;
    this.#answeredAtMs = nowMs;
    // Without a rest between them, the gap between two answers is the CPU time of one.
    const costly = running > 1 && gapMs * running > BEHIND_AFTER_MS && this.#busyMs(nowMs) >= gapMs;
    this.#costly = costly ? this.#costly + 1 : 0;
    if (this.#costly >= COSTLY_ANSWERS) this.#swampedAtMs = nowMs;
  }

  /**
   * Handlers that burn CPU after an `await` escape the slices, and pile up in flight. Only a run of costly answers
   * shows that: after a pause, or beside background work, answers come close together.
   */
  swamped(nowMs: number): boolean {
    return nowMs - this.#swampedAtMs < SWAMPED_MS;
  }

  /** Something that waits may now be able to start. */
  wake(): void {
    this.#wanted = true;
    this.#schedule();
  }

  /** Connections are backing up in the kernel, and get the next turns. */
  #accepting(nowMs: number): boolean {
    return this.loop.accepts() !== this.#acceptsSeen && this.#acceptingMs > 0 && this.behind(nowMs);
  }

  #busyMs(nowMs: number): number {
    const idleMs = this.loop.idleMs();
    if (idleMs !== this.#idleMs) {
      this.#idleMs = idleMs;
      this.#busySinceMs = nowMs;
    }
    return nowMs - this.#busySinceMs;
  }

  /** One callback for each start, so that the work which a handler does after an `await` counts against the slice. */
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    this.#scheduledAtMs = this.loop.now();
    for (let step = 0; step < MIN_STEPS + 2 * this.#started; step++) this.loop.nextTurn(this.#step);
    this.loop.nextTurn(this.#endTurn);
  }

  readonly #step = (): void => {
    if (!this.#wanted) return;
    const nowMs = this.loop.now();
    if (this.#sliceEndsAtMs === undefined) {
      if (this.#accepting(nowMs)) return;
      // Handlers get at least twice the time that reading took, or a flood of requests would leave them none.
      const readingMs = Math.min(this.#busyMs(nowMs), nowMs - this.#workedAtMs);
      const affordableMs = SLICE_SHARE_OF_PATIENCE * this.patienceMs;
      this.#sliceEndsAtMs = nowMs + Math.min(MAX_SLICE_MS, Math.max(MIN_SLICE_MS, affordableMs, 2 * readingMs));
      this.#started = 0;
    }
    if (nowMs >= this.#sliceEndsAtMs) return;
    this.#wanted = false;
    if (!this.startNext(nowMs)) return;
    this.#started++;
    this.#wanted = true;
  };

  readonly #endTurn = (): void => {
    const nowMs = this.loop.now();
    if (this.#sliceEndsAtMs === undefined && this.#wanted) {
      this.#acceptingMs -= Math.min(MAX_ACCEPT_TURN_MS, nowMs - this.#scheduledAtMs);
    } else {
      if (this.#sliceEndsAtMs === undefined) this.#started = 0;
      this.#workedAtMs = nowMs;
      this.#acceptingMs = Math.max(MIN_ACCEPTING_MS, Math.min(MAX_SLICE_MS, nowMs - this.#scheduledAtMs) / 2);
    }
    this.#sliceEndsAtMs = undefined;
    this.#inlineSinceMs = Infinity;
    this.#acceptsSeen = this.loop.accepts();
    this.#scheduled = false;
    if (this.#wanted) this.#schedule();
  };
}
