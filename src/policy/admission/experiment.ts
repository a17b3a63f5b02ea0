import type { Ticket } from './ticket.js';

const ROUND_ANSWERS = 8;
/** With this share of the requests in flight, a queue's latency would have fallen below `NO_QUICKER`. */
const FAR_FEWER = 0.7;
const NO_QUICKER = 0.9;
/** A round's first answers are its quickest, so only a fall to this share shows that there was a queue. */
const FAR_QUICKER = 0.5;
/** A limit that works holds the latency a little above its goal. */
const ABOUT_GOAL = 1.25;
const FAR_OFF = 4;

/** Means over some answers to requests that all started after the round before had ended. */
interface Round {
  count: number;
  inFlight: number;
  ms: number;
}

export type Finding =
  | { kind: 'goal-met'; ms: number }
  /** The handlers take `ms` with no queue at all, and `cut` places were taken away for `cutMs` to learn it. */
  | { kind: 'own-time'; ms: number; cut: number; cutMs: number }
  /** The same, and the limit is not worth keeping. */
  | { kind: 'mistake'; ms: number };

const newRound = (): Round => ({ count: 0, inFlight: 0, ms: 0 });

/** Asks whether a limit helps. Behind a queue, fewer requests in flight are quicker; a slow handler is just as slow. */
export class Experiment {
  #round = newRound();
  #fromMs = 0;
  /** The worst of what ran before the limit, until the limit has been seen to do better. */
  #backlog: Round | undefined = newRound();
  /** An earlier round that missed the goal. */
  #missed: Round | undefined;

  /** Requests were in the queue without being counted, so the rounds so far prove nothing. */
  restart(inFlight: number, nowMs: number): void {
    if (this.#backlog) this.#backlog.inFlight = Math.max(this.#backlog.inFlight, inFlight);
    this.#missed = undefined;
    this.#nextRound(nowMs);
  }

  /** A `floored` limit can cut no further, though probes may keep more than that in flight. */
  answered(ticket: Ticket, ms: number, goalMs: number, floored: boolean, nowMs: number): Finding | undefined {
    const { route, startedAtMs, inFlight } = ticket;
    if (this.#backlog && inFlight === 0) this.#backlog.ms = Math.max(this.#backlog.ms, route.flow.frontMs);
    if (startedAtMs < this.#fromMs || inFlight === 0) return undefined;

    const round = this.#round;
    round.count++;
    round.inFlight += (inFlight - round.inFlight) / round.count;
    round.ms += (ms - round.ms) / round.count;
    const farOff = round.ms > FAR_OFF * goalMs;
    if (round.count < Math.min(ROUND_ANSWERS, (farOff ? 1 : 2) * round.inFlight)) return undefined;
    this.#nextRound(nowMs);
    return this.#judge(round, goalMs, floored);
  }

  #nextRound(nowMs: number): void {
    this.#round = newRound();
    this.#fromMs = nowMs;
  }

  #judge(round: Round, goalMs: number, floored: boolean): Finding | undefined {
    const { ms, inFlight } = round;
    if (ms <= goalMs) {
      this.#missed = this.#backlog = undefined;
      return { kind: 'goal-met', ms };
    }
    const noQuicker = (earlier: Round): boolean => ms >= NO_QUICKER * earlier.ms;
    const farFewer = (earlier: Round): boolean => floored || inFlight <= FAR_FEWER * earlier.inFlight;

    const backlog = this.#backlog;
    if (backlog && ms <= Math.max(ABOUT_GOAL * goalMs, FAR_QUICKER * backlog.ms)) this.#backlog = undefined;
    else if (backlog && noQuicker(backlog)) return farFewer(backlog) ? { kind: 'mistake', ms } : undefined;

    const missed = this.#missed;
    if (!missed || !noQuicker(missed) || (!floored && inFlight > missed.inFlight)) this.#missed = round;
    else if (farFewer(missed)) {
      this.#missed = undefined;
      // A limit that never helped is not needed, and one that was far off has left too little to grow back from.
      if (this.#backlog || ms > FAR_OFF * goalMs) return { kind: 'mistake', ms: Math.min(ms, missed.ms) };
      return { kind: 'own-time', ms: Math.min(ms, missed.ms), cut: Math.max(0, missed.inFlight - inFlight), cutMs: ms };
    }
    return undefined;
  }
}
