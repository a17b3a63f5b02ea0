import { analyse } from './analyse.js';
import type { Report } from './report.js';
import { Traces } from './traces.js';

export type { Edge, Fault, Hop, Report, StackedRetries, WorstTrace } from './report.js';
export { formatReport } from './text.js';
export { TraceError } from './trace-error.js';

const CHUNK_LENGTH = 64 * 1024;

/**
 * Analyses OTLP or Jaeger JSON, given as text, as a parsed document, or as a list of documents. Input with no spans
 * gives an empty report; input that is not JSON throws a TraceError.
 */
export function explain(input: string | object): Report {
  const traces = new Traces();
  const writer = traces.writer('traces', { mayBeEmpty: true });
  const text = typeof input === 'string' ? input : JSON.stringify(input);
  for (let at = 0; at < text.length; at += CHUNK_LENGTH) writer.write(text.slice(at, at + CHUNK_LENGTH));
  writer.end();
  return analyse(traces);
}
