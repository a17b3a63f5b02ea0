import { createHash } from 'node:crypto';
import type { Interval } from '../case.js';

/** A draw from [0, 1). */
export type Random = () => number;

/** A hash in counter mode: slow beside a real generator, but neighbouring seeds are independent. */
export function seeded(seed: string): Random {
  let counter = 0;
  return () => createHash('sha256').update(`${seed}:${counter++}`).digest().readUIntBE(0, 6) / 2 ** 48;
}

const MAX_ARRIVALS = 200_000;

/** Arrival times with exponential gaps, oldest first. */
export function poisson(random: Random, perSecond: number, { fromMs, toMs }: Interval): number[] {
  const expected = Math.round((perSecond * (toMs - fromMs)) / 1000);
  if (expected > MAX_ARRIVALS) throw new Error(`That is ${expected} calls; a run is limited to ${MAX_ARRIVALS}.`);
  const gapMs = (): number => (-Math.log(1 - random()) * 1000) / perSecond;
  const times: number[] = [];
  for (let atMs = fromMs + gapMs(); atMs < toMs; atMs += gapMs()) times.push(atMs);
  return times;
}

export function span(fromMs: number, lengthMs: number): Interval {
  return { fromMs, toMs: fromMs + lengthMs };
}

export function within({ fromMs, toMs }: Interval, atMs: number): boolean {
  return atMs >= fromMs && atMs < toMs;
}

/** A count after scaling: whole, and at least 1. */
export function scaled(count: number, factor: number): number {
  return Math.max(1, Math.round(count * factor));
}
