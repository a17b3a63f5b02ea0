import type { Plan, Run } from '../comparison.js';
import type { Span } from '../otlp.js';
import { perVariant, VARIANTS, type Variant } from '../topology.js';
import { duration } from '../words.js';
import { arrivalsAtInventory, atInventory, figuresOf } from './figures.js';
import { table } from './table.js';
import { paint } from './text.js';
import { timeline } from './timeline.js';
import { waterfall } from './waterfall.js';

const block = (lines: readonly string[]): string => `${lines.map((line) => `  ${line}`.trimEnd()).join('\n')}\n`;

export function introduction({ perSecond, outageMs }: Plan): string {
  return block([
    '',
    paint('bold', 'One outage, with and without stormbrake'),
    '',
    `    users ──${perSecond}/s──▶ web ──▶ orders ──▶ ${paint('red', 'inventory')}, which answers 503 for ${outageMs / 1000} s`,
    '',
    'Two copies of this chain of Express services run at once. One calls with stock got; the other',
    "has stormbrake's client and middleware. Both keep their defaults, but for a 2 s timeout on",
    'calls to inventory.',
  ]);
}

export function report(plan: Plan, runs: Record<Variant, Run>): string {
  const lengthMs = Math.max(
    plan.beforeMs + plan.outageMs + plan.afterMs,
    // The last user's request may arrive a moment after the load ends, which is not worth a bar.
    ...VARIANTS.map((variant) => (arrivalsAtInventory(runs[variant]).at(-1) ?? 0) - runs[variant].startMs - 250),
  );
  return block([
    paint('bold', 'Requests a second at inventory'),
    ...timeline(runs, lengthMs),
    '',
    ...table(perVariant((variant) => figuresOf(runs[variant]))),
    '',
    ...oneTrace(plan, runs),
    '',
    'Every figure is from this run. Stock got keeps trying for longer, so in a long outage it serves',
    `more users and sends more load. Compare: ${paint('bold', `npm start -- --outage ${plan.outageMs < 10_000 ? 10 : 4}`)}`,
  ]);
}

/** The request is chosen by when it began, never by how it went. */
function oneTrace({ perSecond, beforeMs, outageMs }: Plan, runs: Record<Variant, Run>): string[] {
  const index = Math.round(((beforeMs + outageMs / 4) * perSecond) / 1000);
  const traces = perVariant((variant): Span[] => {
    const traceId = runs[variant].visits.find((visit) => visit.index === index)?.traceId;
    return runs[variant].spans.filter((span) => span.traceId === traceId);
  });
  const heading = paint('bold', `One request under stormbrake, sent ${duration(outageMs / 4)} into the outage`);
  const [first] = traces.stormbrake;
  if (!first) return [heading, '  It got no answer, so its trace is not known.'];

  const lines = [`${heading}  ${paint('dim', `trace ${first.traceId}`)}`, ...waterfall(traces.stormbrake)];
  const root = traces.stock.find((span) => !span.parentId);
  if (!root) return lines;
  const requests = atInventory('stock', traces.stock).length;
  const status = root.attributes['http.response.status_code'];
  return [
    ...lines,
    '',
    `Under stock got the same request got ${status} after ${duration(root.endMs - root.startMs)} and ${requests} requests to inventory.`,
    `Its trace has ${traces.stock.length} spans named ${[...new Set(traces.stock.map((span) => span.name))].join(' or ')}, with blank gaps for the waits.`,
  ];
}

export function exportNote(endpoint: string | undefined, failure: string | undefined): string {
  if (!endpoint)
    return block([
      paint('dim', 'Nothing was exported. Set OTEL_EXPORTER_OTLP_ENDPOINT to see this run in your own tools.'),
    ]);
  // The rest of the URL may hold credentials.
  const where = URL.canParse(endpoint) ? new URL(endpoint).origin : 'the OTLP endpoint';
  if (failure) return block([paint('red', `Exporting to ${where} over OTLP/HTTP failed:`), failure]);
  return block([`Traces and metrics were also sent to ${where}.`]);
}

export function invitation(url: string, minutes: number): string {
  return block([
    `${paint('bold', 'Cause your own outage, overload or quota, and watch it live:')} ${paint('cyan', url)}`,
    paint('dim', `The page stays up for ${minutes} minutes. Ctrl-C ends it now.`),
  ]);
}
