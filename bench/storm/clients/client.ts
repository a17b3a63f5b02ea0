import type { Call, Timers } from '../case.js';

/** All that a client is told. With no timers, it keeps its own. */
export interface ClientSetup {
  readonly timers: Timers | undefined;
  readonly writes: boolean;
}

export interface Order {
  readonly url: string;
  readonly method: 'GET' | 'POST';
  readonly headers: Record<string, string>;
  readonly body: string | undefined;
  readonly priority: Call['priority'];
  readonly deadlineMs: number | undefined;
  /** Aborts at the deadline, for the clients that have none of their own. */
  readonly signal: AbortSignal;
}

/** Resolves with the body of a 2xx answer. */
export type Send = (order: Order) => Promise<string>;

/** Makes an instance that shares no retry state with another. */
export type ClientFactory = (setup: ClientSetup) => Send;
