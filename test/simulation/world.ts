// The client's real policy, driven as the got adapter drives it, against servers that are functions of virtual time.
import { destinationSettings } from '../../src/config/destination-settings.js';
import { Call } from '../../src/policy/call.js';
import { Destination } from '../../src/policy/destination.js';
import { VirtualClock } from '../support/virtual-clock.js';

const SILENT = { waited() {}, wouldStop() {} };

/**
 * `serve(request)` returns `{ class, hintMs, report, workMs }`; `workMs: Infinity` is a server that hangs.
 * `roundTripMs` varies by a fifth each way, so that requests overtake each other.
 */
export class World {
  clock;
  calls = [];
  requests = [];
  destinations = [];

  constructor(
    seed,
    readonly serve,
    readonly roundTripMs = 2,
  ) {
    this.clock = new VirtualClock(seed);
  }

  /** Returns a function that starts a call, now or at `atMs`. `shared` is what a store would give. */
  client(options = {}, shared = {}) {
    const settings = destinationSettings(options);
    const destination = new Destination('server', settings, this.clock, shared);
    this.destinations.push(destination);
    return ({ atMs = this.clock.now(), route = 'GET /', partition = '', ...own } = {}) => {
      const record = { atMs, route, partition, priority: 'interactive', requests: [], ...own };
      const rules = {
        attemptTimeoutMs: 1000,
        deadlineMs: 5000,
        maxHintMs: Infinity,
        ...settings,
        priority: record.priority,
        ...own,
      };
      record.deadlineAtMs = atMs + rules.deadlineMs;
      this.calls.push(record);
      this.clock.at(atMs, () => this.#run(record, rules, { destination, route, partition }));
      return record;
    };
  }

  /** Calls `start(atMs)` for each arrival of a Poisson process. */
  arrivals(perSecond, fromMs, toMs, start) {
    const gapMs = () => (-Math.log(1 - this.clock.random()) * 1000) / perSecond;
    for (let atMs = fromMs + gapMs(); atMs < toMs; atMs += gapMs()) start(atMs);
  }

  run() {
    this.clock.advance();
    return this;
  }

  #run(record, rules, target) {
    const { clock } = this;
    const call = new Call(rules, undefined, clock, SILENT);
    const finish = (outcome) => {
      if (record.outcome) throw new Error(`A call that ended with ${record.outcome} ended again with ${outcome}.`);
      Object.assign(record, { outcome, endedAtMs: clock.now() });
      call.close();
      record.ended?.();
    };
    // The adapter resumes through a promise, so nothing happens inside the policy's own callback.
    const later = (next) => (reason) => clock.after(0, () => record.outcome || (reason ? finish(reason) : next()));
    const admit = () => {
      const clearance = call.admit(target, later(send));
      if (clearance === 'go') send();
      else if (clearance !== 'wait') finish(clearance);
    };
    const send = () => {
      call.begin(target);
      call.pass?.arrived();
      const limitMs = Math.min(rules.attemptTimeoutMs, record.deadlineAtMs - clock.now());
      this.#exchange(record, limitMs, (outcome) => {
        if (record.outcome) return;
        const decision = call.end(outcome);
        if (decision.kind === 'retry') call.pause(decision, later(admit));
        else finish(decision.kind === 'done' ? 'success' : decision.reason);
      });
    };
    if (record.abortAfterMs !== undefined) clock.after(record.abortAfterMs, () => record.outcome || finish('aborted'));
    admit();
  }

  #exchange(record, limitMs, answer) {
    const { clock } = this;
    const oneWayMs = () => this.roundTripMs * (0.4 + 0.2 * clock.random());
    const request = { call: record, sentAtMs: clock.now() };
    const settle = (outcome) => {
      if (request.outcome) return;
      Object.assign(request, { outcome, answeredAtMs: clock.now() });
      cancelTimeout();
      answer(outcome);
    };
    record.requests.push(request);
    this.requests.push(request);
    const cancelTimeout = clock.after(limitMs, () => settle({ class: 'timeout' }));
    clock.after(oneWayMs(), () => {
      request.atMs = clock.now();
      const { workMs = 0, ...outcome } = this.serve(request);
      if (workMs < Infinity) clock.after(workMs + oneWayMs(), () => settle(outcome));
    });
  }
}

export const share = (items, holds) => items.filter(holds).length / items.length;
export const succeeded = ({ outcome }) => outcome === 'success';
export const refusals = (calls) =>
  calls.flatMap((call) => call.requests).filter(({ outcome }) => outcome?.class === 'throttled').length;
export const latencyMs = (calls, quantile) =>
  calls.map((call) => call.endedAtMs - call.atMs).sort((a, b) => a - b)[Math.ceil(calls.length * quantile) - 1];

/** The most of `timesMs` that fall in any `windowMs`. */
export function peak(timesMs, windowMs) {
  const sorted = timesMs.toSorted((a, b) => a - b);
  let from = 0;
  return sorted.reduce((most, timeMs, index) => {
    while (sorted[from] <= timeMs - windowMs) from++;
    return Math.max(most, index - from + 1);
  }, 0);
}
