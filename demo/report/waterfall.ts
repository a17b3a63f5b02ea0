import type { Span } from '../otlp.js';
import { type Tone, traceRows } from '../trace-rows.js';
import { duration } from '../words.js';
import { paint, type Style } from './text.js';

const NAME_WIDTH = 27;
const BAR_WIDTH = 20;
const NOTE_WIDTH = 40;

const STYLE: Record<Tone, Style> = { served: 'green', failed: 'red', wait: 'yellow', plain: 'dim' };

/** One trace, a span a line. */
export function waterfall(spans: readonly Span[]): string[] {
  const startMs = Math.min(...spans.map((span) => span.startMs));
  const lengthMs = Math.max(...spans.map((span) => span.endMs)) - startMs || 1;
  const column = (atMs: number): number => ((atMs - startMs) / lengthMs) * BAR_WIDTH;

  return traceRows(spans).map(({ span, depth, name, note, tone }) => {
    const from = Math.min(BAR_WIDTH - 1, Math.floor(column(span.startMs)));
    const length = Math.max(1, Math.round(column(span.endMs)) - from);
    const bar = ' '.repeat(from) + (tone === 'wait' ? '░' : '█').repeat(length);
    return [
      `${' '.repeat(depth)}${name}`.padEnd(NAME_WIDTH).slice(0, NAME_WIDTH),
      paint(STYLE[tone], bar.padEnd(BAR_WIDTH)),
      duration(span.endMs - span.startMs).padStart(6),
      ` ${paint(STYLE[tone], note.slice(0, NOTE_WIDTH))}`,
    ].join(' ');
  });
}
