import { groupBy } from '../../src/explain/tally.js';
import { METRIC, type MetricDefinition } from '../../src/telemetry/names.js';
import { PATIENCE_MS } from '../load.js';
import type { Recording } from '../recording.js';
import { atInventory, medianWaitMs } from '../report/figures.js';
import { type Role, serviceName, type Variant } from '../topology.js';
import { endedAs, journeysOf, statusOf } from './journeys.js';
import type { Series, SideSeries, Timeline } from './view.js';

export const SHOWN_SECONDS = 45;
/** Spans are exported four times a second, so the newest moment is always incomplete. */
const LAG_MS = 500;
/** As guard() measures it. */
const RATIO_SECONDS = 10;
const REFUSALS = new Set([429, 503]);

interface Frame {
  readonly zeroMs: number;
  readonly seconds: number[];
}

/** The last whole seconds of both recordings. */
export function timelineOf(recordings: Record<Variant, Recording>, zeroMs: number, nowMs: number): Timeline {
  const end = Math.max(0, Math.floor((nowMs - LAG_MS - zeroMs) / 1000));
  const first = Math.max(0, end - SHOWN_SECONDS);
  const frame: Frame = { zeroMs, seconds: Array.from({ length: end - first }, (_, index) => first + index) };

  const readings = (role: Role, { name }: MetricDefinition): Reading[] => {
    const totals = new Map<number, number>();
    const points = recordings.stormbrake.points(serviceName('stormbrake', role), name, zeroMs + (first - 3) * 1000);
    for (const { atMs, value } of points) totals.set(atMs, (totals.get(atMs) ?? 0) + value);
    return [...totals].map(([atMs, value]) => ({ atMs, value }));
  };
  const percent = (metric: MetricDefinition): Series =>
    latest(frame, readings('inventory', metric)).map((share) => share && 100 * share);
  const denied = (role: Role): Series => latest(frame, rates(readings(role, METRIC.retriesDenied)));
  const deniedAtWeb = denied('web');

  return {
    seconds: frame.seconds,
    stock: fromSpans(frame, 'stock', recordings.stock),
    // The gauge, and not our own count, since it is the number that shedding reads.
    stormbrake: { ...fromSpans(frame, 'stormbrake', recordings.stormbrake), retryPercent: percent(METRIC.retryRatio) },
    thresholdPercent: percent(METRIC.retryThreshold),
    webTokens: latest(frame, readings('web', METRIC.budgetTokens)),
    ordersTokens: latest(frame, readings('orders', METRIC.budgetTokens)),
    retriesDenied: denied('orders').map((rate, index) => (rate ?? 0) + (deniedAtWeb[index] ?? 0)),
  };
}

function fromSpans({ zeroMs, seconds }: Frame, variant: Variant, recording: Recording): SideSeries {
  // Far enough back to hold the first attempt of any retry that the first ratio counts.
  const spans = recording.spans(zeroMs + ((seconds[0] ?? 0) - RATIO_SECONDS) * 1000 - PATIENCE_MS);
  const bySecond = <Item extends { startMs: number }>(items: readonly Item[]): ((second: number) => Item[]) => {
    const groups = groupBy(items, ({ startMs }) => Math.floor((startMs - zeroMs) / 1000));
    return (second) => groups.get(second) ?? [];
  };

  const arrivals = atInventory(variant, spans).sort((a, b) => a.startMs - b.startMs);
  const seen = new Set<string>();
  const arrivedIn = bySecond(arrivals);
  const retriedIn = bySecond(arrivals.filter(({ traceId }) => seen.has(traceId) || !seen.add(traceId)));
  const recent = (of: typeof arrivedIn, second: number): number =>
    Array.from({ length: RATIO_SECONDS }, (_, back) => of(second - back)).flat().length;

  const cameIn = bySecond(journeysOf(spans));
  // Until all of a second's users have an answer, those who have one are no fair sample.
  const users = seconds.map(cameIn).map((all) => (all.length > 0 && endedAs('waiting', all).length === 0 ? all : null));

  return {
    load: seconds.map((second) => arrivedIn(second).length),
    refusals: seconds.map((second) => arrivedIn(second).filter((span) => REFUSALS.has(statusOf(span))).length),
    retryPercent: seconds.map((second) => (100 * recent(retriedIn, second)) / Math.max(1, recent(arrivedIn, second))),
    servedPercent: users.map((all) => all && (100 * endedAs('served', all).length) / all.length),
    waitSeconds: users.map((all) => all && (medianWaitMs(all) ?? 0) / 1000),
  };
}

interface Reading {
  readonly atMs: number;
  readonly value: number;
}

/** The newest reading at the end of each second. */
function latest({ zeroMs, seconds }: Frame, readings: readonly Reading[]): Series {
  return seconds.map((second) => readings.findLast(({ atMs }) => atMs <= zeroMs + (second + 1) * 1000)?.value ?? null);
}

/** A counter's growth a second, between each reading and the one before. */
function rates(totals: readonly Reading[]): Reading[] {
  return totals.flatMap(({ atMs, value }, index) => {
    const before = totals[index - 1];
    return before ? [{ atMs, value: (1000 * (value - before.value)) / (atMs - before.atMs) }] : [];
  });
}
