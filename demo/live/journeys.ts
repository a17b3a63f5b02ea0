import { groupBy } from '../../src/explain/tally.js';
import { CONVENTION } from '../../src/telemetry/names.js';
import type { Span } from '../otlp.js';
import { ITEMS_PATH } from '../topology.js';
import type { Ending } from './view.js';

/** One user request, as far as its trace has arrived. */
export interface Journey {
  /** The same request has the same index on both sides. */
  readonly index: number;
  readonly traceId: string;
  readonly startMs: number;
  readonly endMs: number;
  /** A span is exported when it ends, so a trace with no root is a user who is still waiting. */
  readonly ending: Ending;
  readonly spans: readonly Span[];
}

export const statusOf = (span: Span): number => Number(span.attributes[CONVENTION.statusCode]);

/** In the order in which they began. A trace is left out until a server's span says which request it is. */
export function journeysOf(spans: readonly Span[]): Journey[] {
  return [...groupBy(spans, (span) => span.traceId)]
    .flatMap(([traceId, trace]): Journey[] => {
      const path = trace.find((span) => span.kind === 'server')?.attributes[CONVENTION.urlPath];
      if (typeof path !== 'string' || !path.startsWith(`${ITEMS_PATH}/`)) return [];
      const root = trace.find((span) => !span.parentId);
      const startMs = root?.startMs ?? Math.min(...trace.map((span) => span.startMs));
      const ending = root ? (statusOf(root) < 400 ? 'served' : 'failed') : 'waiting';
      const index = Number(path.slice(ITEMS_PATH.length + 1));
      return [{ index, traceId, startMs, endMs: root?.endMs ?? Infinity, ending, spans: trace }];
    })
    .sort((a, b) => a.startMs - b.startMs);
}

export const endedAs = (ending: Ending, journeys: readonly Journey[]): Journey[] =>
  journeys.filter((journey) => journey.ending === ending);
