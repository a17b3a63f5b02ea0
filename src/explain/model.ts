// A trace as calls and attempts. Spans are only the evidence for these.
import type { WaitSource } from '../policy/vocabulary.js';
import type { Outcome, Span } from './span.js';

/** One service's work on one request, message or job. */
export interface Handler {
  readonly service: string;
  /** Undefined when its span is missing and only children point to it. */
  readonly span: Span | undefined;
  /** Added to this service's times to put them on the clock of the trace's root. */
  readonly shiftMs: number;
  /** The request that it served, if the caller is in the trace. */
  readonly serves: Attempt | undefined;
  requests: Attempt[];
  calls: readonly Call[];
}

/** One request sent. */
export interface Attempt {
  /** The client's span, or the server's when the caller records none. */
  readonly span: Span;
  outcome: Outcome;
  /** Set when stormbrake made it. */
  readonly owner: Owner | undefined;
  served: Handler | undefined;
  /** Further handlers under the same client span. */
  alsoServed?: Handler[];
}

/** What stormbrake recorded about one call. */
export interface Owner {
  readonly span: Span | undefined;
  readonly waits: Span[];
}

export interface Call {
  readonly from: string;
  readonly to: string;
  /** In order, and never empty. */
  readonly attempts: Attempt[];
  /** Of those, the retries that the client's spans do not show. */
  readonly hiddenRetries: number;
}

/** `unknown` is a gap between a stock client's attempts: backoff and Retry-After look the same. */
export type WaitChooser = WaitSource | 'unknown';

/** The JavaScript SDK starts spans on whole milliseconds, so a retry can seem to begin before its failure ended. */
export const ROUNDING_MS = 2;

export const lastOf = (call: Call): Attempt => call.attempts.at(-1) as Attempt;
export const firstOf = (call: Call): Attempt => call.attempts[0] as Attempt;
export const durationOf = (span: Span): number => span.endMs - span.startMs;
