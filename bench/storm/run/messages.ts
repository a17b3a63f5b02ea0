// In order: ServerReady, LoadReady, Go to both, LoadReport, a request for the ServerReport, and that report.
import type { Arrival, Outcome } from '../case.js';
import type { LoopDelay } from '../model/starvation.js';

export interface ServerReady {
  readonly url: string;
  /** A throwaway copy of the server, which warms the code and teaches the real guard nothing. */
  readonly warmUpUrl: string;
  /** The handler with no guard, for measuring capacity. */
  readonly bareUrl: string | undefined;
}

export interface Go {
  readonly zeroMs: number;
}

export interface LoadReport {
  readonly outcomes: Outcome[];
  readonly refusedConnectionsAtMs: number[];
  readonly capacityPerSecond: number | undefined;
  readonly loop: LoopDelay;
}

export interface ServerReport {
  readonly arrivals: Arrival[];
  readonly loop: LoopDelay;
}
