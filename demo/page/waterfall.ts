import type { TraceRow } from '../trace-rows.js';
import { duration } from '../words.js';
import { element } from './dom.js';

export function lengthMs(rows: readonly TraceRow[]): number {
  return rows.length === 0 ? 0 : Math.max(...rows.map(({ span }) => span.endMs)) - beginningMs(rows);
}

const beginningMs = (rows: readonly TraceRow[]): number => Math.min(...rows.map(({ span }) => span.startMs));

/** One trace on an axis `axisMs` long. A row opens to show its span's attributes. */
export function waterfall(rows: readonly TraceRow[], axisMs: number): HTMLElement[] {
  const [first] = rows;
  if (!first) return [element('p', 'caption', 'No span of this request has ended yet.')];
  const zeroMs = beginningMs(rows);
  const share = (ms: number): string => `${(100 * ms) / (axisMs || 1)}%`;

  const lines = rows.map(({ span, depth, name, note, tone }) => {
    const label = element('span', 'name', name);
    label.style.setProperty('--depth', `${depth}`);
    const bar = element('i', '');
    bar.style.left = share(span.startMs - zeroMs);
    bar.style.width = share(span.endMs - span.startMs);
    const attributes = Object.entries(span.attributes).flatMap(([key, value]) => [
      element('dt', '', key),
      element('dd', '', String(value)),
    ]);
    const summary = element(
      'summary',
      '',
      label,
      element('span', 'track', bar),
      element('span', 'took', duration(span.endMs - span.startMs)),
      element('span', 'note', note),
    );
    return element('details', `span ${tone}`, summary, element('dl', '', ...attributes));
  });
  const unfinished = first.span.parentId ? ', still running' : '';
  return [element('p', 'caption', `Trace ${first.span.traceId}: ${rows.length} spans${unfinished}`), ...lines];
}
