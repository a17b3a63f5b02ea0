import type { WaitSource } from '../policy/vocabulary.js';

/** How a request ended. `rejected` is an answer such as 404, which says nothing against the server's health. */
export type Outcome =
  'ok' | 'redirect' | 'rejected' | 'cancelled' | 'quota' | 'shed' | 'error' | 'timeout' | 'unreachable';

const FAILURES = ['error', 'timeout', 'unreachable', 'shed', 'quota'] as const;
export type Failure = (typeof FAILURES)[number];

export const isFailure = (outcome: Outcome): outcome is Failure => (FAILURES as readonly Outcome[]).includes(outcome);

/** What only some spans say. It is kept apart because a file may hold millions that do not. */
export interface Marks {
  /** Set on the span of a stormbrake call. */
  attempts?: number;
  stopReason?: string;
  /** Set on a stormbrake wait, and on the attempt that came before one. */
  waitSource?: WaitSource;
  delayMs?: number;
  caller?: string;
  resendCount?: number;
  retryAfterMs?: number;
  /** The setting that shows that the trace was sampled. */
  sampledBy?: string;
}

/** The little of a span that the analysis needs, whatever its format and semantic conventions. */
export interface Span {
  readonly id: string;
  readonly parentId: string | undefined;
  service: string;
  readonly kind: 'client' | 'server' | 'consumer' | 'internal';
  readonly startMs: number;
  readonly endMs: number;
  readonly outcome: Outcome;
  /** The HTTP status, or 0. */
  readonly status: number;
  /** Host and port. */
  readonly address: string | undefined;
  /** The caller's own name for what it called. */
  readonly peer: string | undefined;
  /** The first segment of the path, by which gateways usually choose a service. */
  readonly prefix: string;
  /** A hash of what was asked: equal for requests that look alike. */
  readonly request: number;
  /** Requests that look alike may still differ, in a body or a redacted query. */
  readonly opaque: boolean;
  /** stormbrake's attempt number, or 0. */
  readonly attempt: number;
  readonly marks: Marks | undefined;
  /** Its last child, and the one before it under its own parent. */
  child: Span | undefined;
  sibling: Span | undefined;
}
