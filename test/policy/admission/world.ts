// A server in virtual time: Node's event loop, the real Admission, and callers that time out and retry.
import { Admission } from '../../../src/policy/admission/admission.js';
import { ourCaller, stockCaller } from './callers.js';

const PARSE_MS = 0.05;

export class World {
  nowMs = 0;
  readonly admission: Admission;
  /** Every call and every attempt, with what became of it. */
  readonly calls: any[] = [];
  readonly attempts: any[] = [];
  mostWaiting = 0;
  destination;
  #seed: number;
  #idleMs = 0;
  #accepts = 0;
  #timers: any[] = [];
  #immediates: any[] = [];
  #readable: any[] = [];
  #unaccepted: any[] = [];

  constructor(seed, limits = {}) {
    this.#seed = seed;
    this.admission = new Admission({ maxConcurrent: Infinity, maxQueue: 10_000, ...limits }, this);
  }

  now = () => this.nowMs;
  idleMs = () => this.#idleMs;
  accepts = () => this.#accepts;
  nextTurn = (callback) => void this.#immediates.push(callback);

  /** mulberry32 */
  random = () => {
    this.#seed = (this.#seed + 0x6d2b79f5) | 0;
    let bits = Math.imul(this.#seed ^ (this.#seed >>> 15), this.#seed | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };

  at = (atMs, wake) => {
    const timer = { atMs, wake };
    let [low, high] = [0, this.#timers.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#timers[middle].atMs > atMs) low = middle + 1;
      else high = middle;
    }
    this.#timers.splice(low, 0, timer);
    return () => {
      timer.wake = () => {};
    };
  };

  /** Poisson arrivals of the calls that `make` describes. */
  stream(perSecond, fromMs, toMs, make) {
    const next = (afterMs) => {
      const atMs = afterMs - (Math.log(1 - this.random()) * 1000) / perSecond;
      if (atMs >= toMs) return;
      this.at(atMs, () => {
        this.call(atMs, make(atMs));
        next(atMs);
      });
    };
    next(fromMs);
  }

  /** A `stock` caller sends no headers and backs off as got does. The others run our client's real policy. */
  call(atMs, description) {
    const defaults = { route: 'GET /', group: '', priority: 'interactive', timeoutMs: 1000 };
    const call = { ...defaults, ...description, atMs, servedAtMs: Infinity };
    this.calls.push(call);
    if (call.stock || call.rogue) stockCaller(this, call);
    else ourCaller(this, call);
  }

  /** Runs until nothing is left to do, which it never is if a timer of the guard's repeats for ever. */
  run() {
    for (let turn = 0; this.#timers.length + this.#pending() > 0; turn++) {
      if (turn > 2e7) throw new Error('The simulation does not end.');
      const startMs = this.nowMs;
      while (this.#timers.at(-1)?.atMs <= startMs) this.#timers.pop().wake();

      const restMs = this.#pending() > 0 ? 0 : Math.max(0, (this.#timers.at(-1)?.atMs ?? 0) - this.nowMs);
      this.#idleMs += restMs;
      this.nowMs += restMs + 0.005;

      for (const read of this.#readable.splice(0)) read();
      if (this.#unaccepted.length > 0) {
        this.#readable.push(this.#unaccepted.shift());
        this.#accepts++;
      }
      for (const callback of this.#immediates.splice(0)) callback();
    }
    return this;
  }

  #pending() {
    return this.#immediates.length + this.#readable.length + this.#unaccepted.length;
  }

  /** Sends one attempt, which `done` hears the end of: 'served', 'refused' or 'timeout'. */
  send(call, { retry, waitMs, sentAtMs = this.nowMs }, done) {
    const attempt: any = { call, retry, waitMs, endsAtMs: sentAtMs + waitMs, outcomes: 0 };
    this.attempts.push(attempt);
    attempt.settle = (result) => {
      if (attempt.settled || (result !== 'timeout' && this.nowMs > attempt.endsAtMs)) return;
      attempt.settled = true;
      if (result === 'served') call.servedAtMs = this.nowMs;
      if (result === 'timeout')
        this.#readable.push(() => attempt.ticket && this.admission.left(attempt.ticket, this.nowMs));
      done(result);
    };
    (call.newConnection ? this.#unaccepted : this.#readable).push(() => this.#receive(attempt));
    this.at(attempt.endsAtMs, () => attempt.settle('timeout'));
  }

  #receive(attempt) {
    const { call } = attempt;
    const { admission } = this;
    this.nowMs += PARSE_MS;
    if (attempt.settled) {
      attempt.outcomes++;
      return;
    }
    const arrivedAtMs = this.nowMs;
    const receivedAtMs = arrivedAtMs + (call.uploadMs ?? 0);
    const job = {
      address: call.address ?? 'shared',
      priority: call.stock ? 'interactive' : call.priority,
      retry: attempt.retry,
      arrivedAtMs,
      deadlineAtMs: call.stock ? Infinity : arrivedAtMs + (call.claimedMs ?? attempt.waitMs),
      uploadMs: (nowMs) => Math.max(0, Math.min(nowMs, receivedAtMs) - attempt.ticket.startedAtMs),
      start: () => {
        attempt.outcomes++;
        attempt.heldMs = this.nowMs - arrivedAtMs;
        attempt.startedLate = this.nowMs > job.deadlineAtMs;
        const answer = (ok = true) => {
          admission.answered(attempt.ticket, ok, this.nowMs);
          attempt.settle('served');
        };
        const work = () => call.handler(answer, () => attempt.settled);
        if (receivedAtMs > this.nowMs) this.at(receivedAtMs, work);
        else work();
      },
      drop: (reason) => {
        attempt.outcomes++;
        attempt.dropped = reason;
        this.nowMs += PARSE_MS;
        attempt.settle('refused');
      },
    };
    attempt.ticket = admission.ticket(job, call.group, call.route);
    if (admission.tryStart(attempt.ticket, arrivedAtMs)) job.start();
    else admission.enqueue(attempt.ticket, arrivedAtMs);
    this.mostWaiting = Math.max(this.mostWaiting, admission.waiting);
  }

  // Handlers

  /** Takes its time, however many run at once. */
  sleeps(ms) {
    return (answer) => this.at(this.nowMs + ms, answer);
  }

  burns(ms, afterMs?) {
    const burn = (answer) => {
      this.nowMs += ms;
      answer();
    };
    return afterMs === undefined ? burn : (answer) => this.at(this.nowMs + afterMs, () => burn(answer));
  }

  /** Workers behind a first-come queue that cancels nothing. None makes progress during `freeze`. */
  pool(workers, drawMs, freeze = { fromMs: 0, toMs: 0 }) {
    const freeAtMs = Array(workers).fill(0);
    return (answer) => {
      const soonestMs = Math.min(...freeAtMs);
      const startMs = Math.max(this.nowMs, soonestMs);
      let endMs = startMs + drawMs(startMs);
      if (endMs > freeze.fromMs && startMs < freeze.toMs) endMs += freeze.toMs - Math.max(startMs, freeze.fromMs);
      freeAtMs[freeAtMs.indexOf(soonestMs)] = endMs;
      this.at(endMs, answer);
    };
  }
}
