// What `stormbrake explain --json` prints. Every string in it is safe to print to a terminal.
import type { WaitChooser } from './model.js';
import type { Failure } from './span.js';

export interface Report {
  /** The service where the fault began, or null when the traces are healthy. */
  readonly origin: string | null;
  readonly traces: number;
  readonly spans: number;
  /** Every service where failures began, the origin first. A failure that was only passed on is not counted. */
  readonly faults: readonly Fault[];
  /** The most retried first. */
  readonly edges: readonly Edge[];
  readonly stackedRetries: readonly StackedRetries[];
  readonly worstTraces: readonly WorstTrace[];
  readonly advice: readonly string[];
  /** Signs that the traces are a sample, which may bias the ratios. Tail sampling can leave none. */
  readonly sampling: readonly string[];
  /** What was wrong with the input, and how it was handled. */
  readonly warnings: readonly string[];
}

export interface Fault {
  readonly service: string;
  /** How it began. */
  readonly kind: Failure;
  readonly failures: number;
  readonly requests: number;
  readonly traces: number;
  readonly byKind: Readonly<Partial<Record<Failure, number>>>;
  /** ISO 8601. */
  readonly from: string;
  readonly until: string;
  /** Too few and too scattered to be called an incident. */
  readonly background: boolean;
}

export interface Edge {
  readonly from: string;
  readonly to: string;
  readonly calls: number;
  readonly attempts: number;
  /** Calls whose last attempt failed. */
  readonly failed: number;
  /** Calls that succeeded on a retry. */
  readonly rescued: number;
  /** Who says which attempts are retries: the client, the server's guard(), inference, or more than one of them. */
  readonly evidence: 'client' | 'server' | 'inferred' | 'mixed';
  /** Retries, by how the attempt before ended. */
  readonly retriedAfter: Readonly<Partial<Record<Failure | 'rejected' | 'other', number>>>;
  readonly waits: Readonly<Partial<Record<WaitChooser, { readonly count: number; readonly totalMs: number }>>>;
  /** Failed calls by stormbrake's stop reason, or `gave-up` and `not-retried` for other clients. */
  readonly stops: Readonly<Record<string, number>>;
  /** Inferred calls only: the wait before the first retry, at the 10th, 50th and 90th percentiles. */
  readonly firstWaitMs: readonly [number, number, number] | null;
  /** Retries sent sooner than a recorded Retry-After allowed. */
  readonly earlyRetries: number;
  /** stormbrake calls that the application made again after they had failed. */
  readonly repeatedCalls: number;
  /** Retries that only the server's spans show: made beneath one client span, by an HTTP library or a proxy. */
  readonly hiddenRetries: number;
  /** Attempts that timed out while the server went on working. */
  readonly abandoned: number;
}

export interface Hop {
  readonly from: string;
  readonly to: string;
}

/** Two layers that retry the same failure. */
export interface StackedRetries {
  readonly outer: Hop;
  readonly inner: Hop;
  /** Outer calls in which it happened. */
  readonly calls: number;
  /** The most inner attempts that one outer call became. */
  readonly worstAttempts: number;
}

export interface WorstTrace {
  readonly traceId: string;
  readonly retries: number;
  readonly failures: number;
  readonly durationMs: number;
}
