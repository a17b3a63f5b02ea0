export const JITTERS = ['decorrelated', 'full', 'equal'] as const;

export interface Backoff {
  readonly jitter: (typeof JITTERS)[number];
  readonly baseMs: number;
  readonly capMs: number;
}

/** `retry` is 1 for the first retry. `previousMs` is what this function last returned for the call, or 0. */
export function backoffMs(backoff: Backoff, retry: number, previousMs: number, random: number): number {
  const { jitter, baseMs, capMs } = backoff;
  if (jitter === 'decorrelated') {
    // The range is capped rather than the draw, or long outages would pile every caller onto exactly capMs.
    const highMs = Math.min(capMs, 3 * Math.max(baseMs, previousMs));
    const lowMs = Math.min(baseMs, highMs / 2);
    return lowMs + random * (highMs - lowMs);
  }
  const ceilingMs = Math.min(capMs, baseMs * 2 ** retry);
  return jitter === 'full' ? random * ceilingMs : ((1 + random) * ceilingMs) / 2;
}

const SPREAD_SHARE = 0.5;
const MAX_SPREAD_MS = 30_000;

/**
 * The wait after a server's hint. Jitter is added, not taken as the larger of the two: callers refused together get
 * the same hint and would all return in one instant. Where `roomMs` is tight the jitter shrinks; the hint never does.
 */
export function hintedWaitMs(hintMs: number, ownMs: number, roomMs: number, random: number): number {
  const spreadMs = Math.min(hintMs * SPREAD_SHARE, MAX_SPREAD_MS);
  const spareMs = Math.max(0, roomMs - hintMs);
  return hintMs + (ownMs + spreadMs <= spareMs ? ownMs + random * spreadMs : random * spareMs);
}
