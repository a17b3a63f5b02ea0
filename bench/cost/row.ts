import type { RequestListener } from 'node:http';

/** Requests that the parent sends to a variant that is a server. */
export interface Load {
  /** Every answer must have it, so that a limiter that does nothing cannot look cheap. */
  readonly status: number;
  readonly method?: 'POST';
  /** A header line that every answer must hold, in lower case. */
  readonly proof?: string;
  readonly headers?: (serial: number) => string;
  readonly body?: string;
}

/** Does `count` units of work. It calls `weigh` at the moment when it holds the most. */
export type Work = (count: number, weigh: () => void) => Promise<void>;

/** `start` imports what it needs itself, so that a process loads nothing of any other variant. */
export type Variant =
  { start(origin: string): Promise<Work> } | { start(): Promise<RequestListener>; readonly load: Load };

export interface Target {
  readonly claim: string;
  readonly atMost: number;
  /** `cpu` gives a variant's CPU per unit, and `added` what it costs above the floor. */
  share(cpu: (variant: string) => number, added: (variant: string) => number): number;
}

interface Named {
  readonly id: string;
  readonly title: string;
  readonly variants: Readonly<Record<string, Variant>>;
}

/** Warm processes take turns at rounds of `count` units. The first variant is the floor. */
export interface SteadyRow extends Named {
  readonly count: number;
  readonly targets?: readonly Target[];
}

/** A new process does each size once, so that state which grows is seen growing. */
export interface SizedRow extends Named {
  readonly sizes: readonly number[];
}

export type Row = SteadyRow | SizedRow;
