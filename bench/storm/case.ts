// What a scenario declares. Every time is in milliseconds since the run's zero, on a clock that all its processes share.
import type { Request, RequestHandler, Response } from 'express';
import type { ContenderName } from './contenders.js';
import type { Random } from './model/arrivals.js';

/** Multipliers from the command line; 1 is the scenario as documented. */
export interface Scale {
  readonly rate: number;
  readonly pool: number;
  readonly latency: number;
  readonly outage: number;
  readonly timeouts: number;
}

export interface Timers {
  readonly attemptMs: number;
  readonly deadlineMs: number;
}

export interface Interval {
  readonly fromMs: number;
  readonly toMs: number;
}

export interface Call {
  readonly atMs: number;
  /** How long the handler takes, drawn with the schedule so that every contender gets the same work. */
  readonly workMs: number;
  readonly path?: string;
  /** Which of the contender's independent client instances sends it. */
  readonly client?: number;
  readonly priority?: 'critical' | 'bulk';
  readonly deadlineMs?: number;
  /** Sent once by `node:http` instead of the contender's client, as a browser or a foreign program would. */
  readonly bystander?: { readonly headers?: Record<string, string>; readonly hangUpMs: number };
}

export interface Outcome extends Call {
  /** The index in the schedule. */
  readonly id: number;
  readonly startMs: number;
  readonly endMs: number;
  /** The handler's own answer to this call came back within the deadline. */
  readonly served: boolean;
}

/** One request, as the server saw it before any guard. */
export interface Arrival {
  readonly call: number;
  readonly atMs: number;
  handledAtMs?: number;
  answeredAtMs?: number;
  status?: number;
}

export interface Observations {
  readonly outcomes: readonly Outcome[];
  readonly arrivals: readonly Arrival[];
  /** No server sees these, so they are counted at the caller's sockets. */
  readonly refusedConnectionsAtMs: readonly number[];
  /** Measured only for a case that burns CPU. */
  readonly capacityPerSecond: number | undefined;
}

export interface Stage {
  readonly now: () => number;
  readonly random: Random;
}

export interface Work {
  readonly call: number;
  readonly workMs: number;
  /** Gives the answer that counts as served. */
  readonly answer: () => void;
}

export type Handler = (work: Work, res: Response, req: Request) => void;

export type Target = { readonly atMost: number } | { readonly atLeast: number };

/** null: there was nothing to measure. */
export type Figures = Readonly<Record<string, number | null>>;

export interface Column {
  readonly key: string;
  readonly title: string;
  readonly unit: '%' | 'ms' | 's' | 'x' | '';
  readonly digits: number;
  /** For the stormbrake contenders that use both its client and, where there is one, its guard. */
  readonly target?: Target;
  /** Replaces `target` for one contender; null for none. */
  readonly targetFor?: Partial<Record<ContenderName, Target | null>>;
}

/** The column on which stormbrake is set against the best peer. */
export interface Headline {
  readonly key: string;
  readonly better: 'lower' | 'higher';
  /** Giving up sends the least load of all, so a peer counts as best only if it also does its job. */
  readonly provided?: { readonly key: string; readonly atLeast: number };
}

/** One variant of one scenario. */
export interface Case {
  readonly scenario: string;
  readonly variant: string;
  readonly description: string;
  readonly contenders: readonly ContenderName[];
  /** Of the peers among them, those that run without `--all-peers`: stock got and the strongest. All, if unset. */
  readonly shortlist?: readonly ContenderName[];
  /** About the share of a slow core that one run takes, which decides how many run side by side. */
  readonly cores: number;
  /** Run alone, with the server's capacity measured first. Its loop is meant to be busy. */
  readonly burnsCpu?: { readonly workMs: number };
  /** How far apart side-by-side runs begin, so that their bursts do not meet. */
  readonly staggerMs?: number;
  /** `defaults` leaves every client at its own timeouts. */
  readonly timers?: Timers | 'defaults';
  /** Calls are POSTs. */
  readonly writes?: boolean;
  readonly newConnections?: boolean;
  /** Idle connections that got's agent holds as the run begins. */
  readonly openConnections?: number;
  /** The server is the user's own, so stormbrake guards it. Otherwise it is a dependency, the same for everyone. */
  readonly ownServer?: boolean;
  /** Services between the caller and the server, each with the contender's client and guard. */
  readonly relays?: number;
  /** When the server is not listening. */
  readonly closed?: Interval;
  /** Runs before any middleware of the contender's. */
  network?(stage: Stage): RequestHandler;
  calls(random: Random): Call[];
  handler(stage: Stage): Handler;
  measure(observations: Observations): Figures;
  readonly columns: readonly Column[];
  readonly headline?: Headline;
}
