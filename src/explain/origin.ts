// Chooses, among the services where failures began, the one where the incident did.
import type { Edge, Fault } from './report.js';
import type { Failure } from './span.js';
import { count, groupBy, largestFirst } from './tally.js';

/** A burst is a run of this many requests to a service, of which this share failed there. */
const BURST_REQUESTS = 50;
const BURST_SHARE = 0.2;
/** Failures that come in no burst and stay under this share of requests are background. */
const BACKGROUND_SHARE = 0.02;
/** An earlier fault must reach this share of the largest one's weight to be taken for its cause. */
const RIVAL_SHARE = 0.05;

/** A failure that began at a service. */
export interface Incident {
  readonly atMs: number;
  readonly kind: Failure;
  readonly traceId: string;
  /** Nobody retried it, and its caller usually does without the answer. */
  readonly harmless: boolean;
}

/** What one service was sent: the times of requests that did not fail there, and those that did. */
export interface Arrivals {
  readonly otherwiseMs: number[];
  readonly incidents: Incident[];
}

interface Suspect {
  readonly fault: Fault;
  readonly onsetMs: number;
  readonly bursts: boolean;
  readonly weight: number;
}

const isRefusal = (kind: Failure): boolean => kind === 'quota' || kind === 'shed';
const timeOf = (ms: number): string => new Date(Math.min(Math.max(ms, 0), 8e15)).toISOString();

/** The incidents that lie in a burst. `incidents` is in time order. */
function inBursts(incidents: readonly Incident[], otherwiseMs: readonly number[]): Set<Incident> {
  const others = Float64Array.from(otherwiseMs).sort();
  const run = Math.min(BURST_REQUESTS, others.length + incidents.length);
  const needed = Math.ceil(run * BURST_SHARE);
  let before = 0;
  const positions = incidents.map(({ atMs }, index) => {
    while ((others[before] ?? Infinity) < atMs) before++;
    return before + index;
  });
  const found = new Set<Incident>();
  positions.forEach((position, index) => {
    if ((positions[index + needed - 1] ?? Infinity) - position >= run) return;
    for (const incident of incidents.slice(index, index + needed)) found.add(incident);
  });
  return found;
}

function suspectOf(service: string, { incidents, otherwiseMs }: Arrivals): Suspect {
  incidents.sort((a, b) => a.atMs - b.atMs);
  const burst = inBursts(incidents, otherwiseMs);
  const [first = incidents[0] as Incident] = burst;
  const kinds = new Map<Failure, number>();
  // By trace, so that a failure does not weigh more for having been retried more.
  const weights = new Map<string, number>();
  for (const incident of incidents) {
    count(kinds, incident.kind);
    const weight = (burst.has(incident) ? 1 : 0.1) * (incident.harmless ? 0.02 : 1);
    weights.set(incident.traceId, Math.max(weights.get(incident.traceId) ?? 0, weight));
  }
  // Retries of a fault use up quotas, so the commonest kind over the whole incident may be only its effect.
  const opening = (burst.size > 0 ? [...burst].slice(0, BURST_REQUESTS * BURST_SHARE) : incidents).map((i) => i.kind);
  const [kind = first.kind] =
    [...groupBy(opening, (each) => each).values()].sort((a, b) => b.length - a.length)[0] ?? [];
  const requests = incidents.length + otherwiseMs.length;
  return {
    fault: {
      service,
      kind,
      failures: incidents.length,
      requests,
      traces: weights.size,
      byKind: Object.fromEntries(largestFirst(kinds)),
      from: timeOf(first.atMs),
      until: timeOf((incidents.at(-1) as Incident).atMs),
      background: burst.size === 0 && incidents.length < requests * BACKGROUND_SHARE,
    },
    onsetMs: first.atMs,
    bursts: burst.size > 0,
    weight: [...weights.values()].reduce((sum, weight) => sum + weight, 0),
  };
}

function dependenciesOf(service: string, edges: readonly Edge[]): Set<string> {
  const outgoing = groupBy(edges, (edge) => edge.from);
  const reached = new Set([service]);
  for (const from of reached) for (const { to } of outgoing.get(from) ?? []) reached.add(to);
  return reached;
}

/** Every service where failures began. The first is the origin, unless it is only background. */
export function rankFaults(arrivals: ReadonlyMap<string, Arrivals>, edges: readonly Edge[]): Fault[] {
  const suspects = [...arrivals]
    .filter(([, { incidents }]) => incidents.length > 0)
    .map(([service, arrived]) => suspectOf(service, arrived))
    .sort((a, b) => +a.fault.background - +b.fault.background || b.weight - a.weight || a.onsetMs - b.onsetMs);
  const [largest] = suspects;
  if (!largest) return [];

  // A storm's victims can fail more than its origin: a caller that it exhausts, or any quota that its retries use up.
  const beneath = dependenciesOf(largest.fault.service, edges);
  const explains = ({ fault, bursts, weight, onsetMs }: Suspect): boolean =>
    bursts &&
    onsetMs < largest.onsetMs &&
    weight >= largest.weight * RIVAL_SHARE &&
    (beneath.has(fault.service) || (isRefusal(largest.fault.kind) && !isRefusal(fault.kind)));
  const [origin = largest] = suspects.filter(explains).sort((a, b) => a.onsetMs - b.onsetMs);
  return [origin, ...suspects.filter((suspect) => suspect !== origin)].map(({ fault }) => fault);
}
