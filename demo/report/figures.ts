import type { Run } from '../comparison.js';
import type { Visit } from '../load.js';
import type { Span } from '../otlp.js';
import { serviceName, type Variant } from '../topology.js';

/** "Hit" visits are those that began during the outage. A time is undefined when no visit had one. */
export interface Figures {
  readonly requestsInOutage: number;
  readonly busiestSecond: number;
  readonly visits: number;
  readonly served: number;
  readonly hit: number;
  readonly hitServed: number;
  readonly hitServedMedianMs: number | undefined;
  readonly failedMedianMs: number | undefined;
  readonly healthyMedianMs: number | undefined;
  /** From the outage's end to the answer of the last visit that began before it, or that failed after it. */
  readonly recoveryMs: number;
}

/** Inventory's own span for each request that reached it, refused or not. */
export function atInventory(variant: Variant, spans: readonly Span[]): Span[] {
  const service = serviceName(variant, 'inventory');
  return spans.filter((span) => span.service === service && span.kind === 'server');
}

/** Oldest first. */
export function arrivalsAtInventory({ variant, spans, startMs }: Run): number[] {
  return atInventory(variant, spans)
    .map((span) => span.startMs)
    .filter((atMs) => atMs >= startMs)
    .sort((a, b) => a - b);
}

export function figuresOf(run: Run): Figures {
  const { visits, outage } = run;
  const inOutage = (atMs: number): boolean => atMs >= outage.startMs && atMs < outage.endMs;
  const arrivals = arrivalsAtInventory(run);
  const hit = visits.filter((visit) => inOutage(visit.startMs));
  const hitServed = hit.filter((visit) => visit.served);
  const failed = visits.filter((visit) => !visit.served);
  const troubled = visits.filter((visit) => visit.startMs < outage.endMs || !visit.served);
  return {
    requestsInOutage: arrivals.filter(inOutage).length,
    busiestSecond: busiestSecond(arrivals),
    visits: visits.length,
    served: visits.length - failed.length,
    hit: hit.length,
    hitServed: hitServed.length,
    hitServedMedianMs: medianWaitMs(hitServed),
    failedMedianMs: medianWaitMs(failed),
    healthyMedianMs: medianWaitMs(visits.filter((visit) => visit.served && visit.endMs < outage.startMs)),
    recoveryMs: Math.max(0, ...troubled.map((visit) => visit.endMs - outage.endMs)),
  };
}

export function busiestSecond(sortedMs: readonly number[]): number {
  let most = 0;
  for (const [index, atMs] of sortedMs.entries()) {
    while ((sortedMs[index + most] ?? Infinity) < atMs + 1000) most++;
  }
  return most;
}

export function medianWaitMs(visits: readonly Pick<Visit, 'startMs' | 'endMs'>[]): number | undefined {
  return visits.map((visit) => visit.endMs - visit.startMs).sort((a, b) => a - b)[visits.length >> 1];
}
