import type { MetricData } from '@opentelemetry/sdk-metrics';
import { median } from '../storm/model/statistics.js';
import { DEADLINE_MS, ledger, SLOTS } from './clients.js';
import { dealt, FAULT_NAMES } from './faults.js';
import { state } from './servers.js';
import { openSpans, spans } from './telemetry.js';

export interface Findings {
  /** Live bytes at rest, after each leg that follows the warm-up. */
  readonly heap: readonly number[];
  /** How many requests could be held at once after the run: sent directly, and through the client. */
  readonly slots: { readonly server: number; readonly client: number };
  readonly metrics: readonly MetricData[];
  readonly surprises: readonly string[];
}

interface Check {
  readonly claim: string;
  readonly holds: boolean;
  readonly seen: string;
}

/** The same for a run of any length, so that a longer one finds a smaller leak. */
const MAX_GROWTH_MB = 1.5;
/** Room for a freeze and a busy machine. A call that ignored its deadline would sit for far longer. */
export const OVERDUE_MS = DEADLINE_MS + 5000;
/** With `other`, and a caller's `unknown`. Every label not named here has a short, closed list of values. */
const LABEL_CAPS: Record<string, number> = {
  destination: 101,
  'server.address': 101,
  'error.type': 101,
  caller: 66,
  group: 65,
};
const CLOSED_LIST_CAP = 20;

export const megabytes = (bytes: number): string => (bytes / 2 ** 20).toFixed(1);

function heapIsFlat({ heap }: Findings): Check {
  const [early, late] = [heap.slice(0, 3), heap.slice(-3)].map((part) => median(part) ?? Number.NaN) as [
    number,
    number,
  ];
  const seen = `${megabytes(early)} MB, then ${megabytes(late)} MB`;
  return { claim: 'the heap is flat after the warm-up', holds: late - early <= MAX_GROWTH_MB * 2 ** 20, seen };
}

const pointsOf = (metrics: Findings['metrics'], name: string) =>
  metrics
    .filter(({ descriptor }) => descriptor.name === `stormbrake.${name}`)
    .flatMap(({ dataPoints }) => [...dataPoints]);

const total = (metrics: Findings['metrics'], name: string): number =>
  pointsOf(metrics, name).reduce((sum, { value }) => sum + Number(value), 0);

function callsSettleOnce({ metrics }: Findings): Check {
  const { pending, settled, longestMs, gaveUp, deadLetters } = ledger;
  const counted = total(metrics, 'client.calls');
  return {
    claim: 'every call settles once, in time',
    holds:
      pending.size === 0 &&
      counted === settled &&
      spans.ofCalls === settled &&
      deadLetters === gaveUp &&
      longestMs < OVERDUE_MS,
    seen:
      `${settled} settled, ${pending.size} did not; ${counted} counted, ${spans.ofCalls} call spans; ` +
      `${gaveUp} gave up, ${deadLetters} dead letters; the longest took ${Math.round(longestMs)} ms`,
  };
}

function slotsReturn({ metrics, slots }: Findings): Check {
  const [parked, queued] = [total(metrics, 'client.parked'), total(metrics, 'client.pacing.queued')];
  return {
    claim: 'every slot returns',
    holds: slots.server === SLOTS && slots.client === SLOTS && parked === 0 && queued === 0,
    seen: `of ${SLOTS}, the middleware has ${slots.server} and the client ${slots.client}; ${parked} parked, ${queued} queued`,
  };
}

function labelValues(metrics: Findings['metrics']): Map<string, Set<unknown>> {
  const values = new Map<string, Set<unknown>>();
  for (const { attributes } of metrics.flatMap(({ dataPoints }) => [...dataPoints])) {
    for (const [key, value] of Object.entries(attributes)) {
      const label = key.replace('stormbrake.', '');
      values.set(label, (values.get(label) ?? new Set()).add(value));
    }
  }
  return values;
}

function labelsAreCapped({ metrics }: Findings): Check {
  const values = labelValues(metrics);
  const over = [...values].filter(([label, { size }]) => size > (LABEL_CAPS[label] ?? CLOSED_LIST_CAP));
  const shown = over.length > 0 ? over : [...values].filter(([label]) => label in LABEL_CAPS);
  return {
    claim: 'label sets stay under their caps',
    holds: over.length === 0 && !values.has('otel.metric.overflow'),
    seen: shown.map(([label, { size }]) => `${label} ${size}`).join(', '),
  };
}

/** The other checks mean nothing if the run missed a fault, or if almost no call got through. */
function runWasThorough({ metrics }: Findings): Check {
  const faults = [...FAULT_NAMES, 'abort', 'outage', 'garbage claims', 'clock jump', 'freeze', 'dead Collector'];
  const wanted = {
    destination: ['other'],
    caller: ['other'],
    source: ['backoff', 'server', 'pacing', 'recovery'],
    reason: ['quota'],
    result: ['ran', 'replayed', 'mismatch'],
  };
  const values = labelValues(metrics);
  const missed = [
    ...faults.filter((name) => dealt.of(name) === 0),
    ...Object.entries(wanted).flatMap(([label, words]) =>
      words.filter((word) => !values.get(label)?.has(word)).map((word) => `${label}=${word}`),
    ),
  ];
  const succeeded = ledger.outcomes.of('success') / ledger.settled;
  const seen = `${Math.round(100 * succeeded)}% of calls succeeded; missed: ${missed.join(', ') || 'nothing'}`;
  return { claim: 'every fault and every kind of wait was met', holds: missed.length === 0 && succeeded > 0.5, seen };
}

export function judge(findings: Findings): Check[] {
  const { surprises } = findings;
  const open = [
    ...new Set([...openSpans].map(({ name, instrumentationScope }) => `${name} of ${instrumentationScope.name}`)),
  ];
  return [
    heapIsFlat(findings),
    callsSettleOnce(findings),
    {
      claim: 'every span ends',
      holds: openSpans.size === 0,
      seen: [`${spans.ended} ended, ${openSpans.size} open`, ...open].join('; '),
    },
    slotsReturn(findings),
    { claim: 'no write runs twice', holds: state.writtenTwice === 0, seen: `${state.writtenTwice} did` },
    {
      claim: 'no unhandled rejection, exception or warning',
      holds: surprises.length === 0,
      seen: surprises.join('\n') || 'none',
    },
    labelsAreCapped(findings),
    runWasThorough(findings),
  ];
}
