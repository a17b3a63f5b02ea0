/** The tightest limit that a response's RateLimit fields report. */
export interface Report {
  readonly remaining: number;
  readonly resetMs: number;
  /** The part of `remaining` that the fields did not show: places under a concurrency limit that are free again. */
  readonly freed?: number;
}

/** How a request ended, as far as a quota is concerned. A fault or an abort says nothing about it. */
export interface Answer {
  readonly kind: 'served' | 'refused' | 'unknown';
  readonly sentAtMs: number;
  readonly hintMs?: number | undefined;
  readonly report?: Report | undefined;
}

/** However long a server says to wait, one request finds out after this whether it still means it. */
export const MAX_HOLD_MS = 60_000;
