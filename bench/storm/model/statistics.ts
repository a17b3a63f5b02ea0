import type { Interval, Outcome } from '../case.js';
import { span, within } from './arrivals.js';

/** By nearest rank, so it is always a value that was seen. */
export function percentile(values: readonly number[], percent: number): number | null {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil((values.length * percent) / 100) - 1)] ?? null;
}

export function median(values: readonly number[]): number | null {
  const low = percentile(values, 50);
  const high = percentile(
    values.map((value) => -value),
    50,
  );
  return low === null || high === null ? null : (low - high) / 2;
}

export function ratio(part: number | null, whole: number | null): number | null {
  return part === null || !whole ? null : part / whole;
}

export function servedPercent(outcomes: readonly Outcome[]): number | null {
  return ratio(100 * outcomes.filter((outcome) => outcome.served).length, outcomes.length);
}

export function begunIn(interval: Interval, outcomes: readonly Outcome[]): Outcome[] {
  return outcomes.filter((outcome) => within(interval, outcome.atMs));
}

export function servedIn(interval: Interval, outcomes: readonly Outcome[]): number {
  return outcomes.filter((outcome) => outcome.served && within(interval, outcome.endMs)).length;
}

/** From when the call was due, so that a late start is not hidden. */
const latencyMs = (outcome: Outcome): number => outcome.endMs - outcome.atMs;

export function servedLatencyMs(outcomes: readonly Outcome[], percent: number): number | null {
  return percentile(outcomes.filter((outcome) => outcome.served).map(latencyMs), percent);
}

export function timeToFailMs(outcomes: readonly Outcome[]): number | null {
  return median(outcomes.filter((outcome) => !outcome.served).map(latencyMs));
}

/** The most events in any window of that width, wherever it begins. */
export function peak(timesMs: readonly number[], widthMs: number): number {
  const sorted = timesMs.toSorted((a, b) => a - b);
  let most = 0;
  for (const [index, atMs] of sorted.entries()) {
    while ((sorted[index + most] ?? Infinity) < atMs + widthMs) most++;
  }
  return most;
}

/** Calls served in the interval as a percentage of what could be: the capacity, or the offered load if that is less. */
export function goodputPercent(outcomes: readonly Outcome[], load: Interval, perSecond: number, workMs: number) {
  const lengthMs = load.toMs - load.fromMs;
  const possible = Math.min((perSecond * lengthMs) / 1000, begunIn(load, outcomes).length);
  // Nothing can finish sooner than one piece of work after the load begins.
  return ratio(100 * servedIn(span(load.fromMs + workMs, lengthMs), outcomes), possible);
}

const STEP_MS = 100;
const SECOND_MS = 1000;

/**
 * Seconds from the start of `after` until answers flow at 90% of the rate of calls, and 90% of the calls of every
 * later second succeed. Infinity if that never happens.
 */
export function recoverySeconds(outcomes: readonly Outcome[], after: Interval): number {
  let recoveredAtMs = Infinity;
  for (let atMs = after.fromMs; atMs + SECOND_MS <= after.toMs; atMs += STEP_MS) {
    const second = span(atMs, SECOND_MS);
    const begun = begunIn(second, outcomes);
    if ((servedPercent(begun) ?? 100) < 90) recoveredAtMs = Infinity;
    else if (servedIn(second, outcomes) >= 0.9 * begun.length) recoveredAtMs = Math.min(recoveredAtMs, atMs);
  }
  return (recoveredAtMs - after.fromMs) / 1000;
}
