import type { Span } from '../otlp.js';
import { duration, paint, type Style } from './text.js';

const NAME_WIDTH = 27;
const BAR_WIDTH = 20;
const NOTE_WIDTH = 40;

const WAIT_REASONS: Record<string, string> = {
  'wait backoff': 'our own backoff, with jitter',
  'wait server': "the server's Retry-After, plus jitter",
  'wait pacing': 'paced to stay within a quota',
  'wait recovery': 'parked until the route works again',
};

/** One trace, a span a line, children under their parent in the order in which they began. */
export function waterfall(spans: readonly Span[]): string[] {
  const startMs = Math.min(...spans.map((span) => span.startMs));
  const lengthMs = Math.max(...spans.map((span) => span.endMs)) - startMs || 1;
  const inOrder = spans.toSorted((a, b) => a.startMs - b.startMs);
  const column = (atMs: number): number => ((atMs - startMs) / lengthMs) * BAR_WIDTH;

  const lines = (span: Span, depth: number): string[] => {
    const { name, note, style } = describe(span);
    const from = Math.min(BAR_WIDTH - 1, Math.floor(column(span.startMs)));
    const length = Math.max(1, Math.round(column(span.endMs)) - from);
    const bar = ' '.repeat(from) + (span.name in WAIT_REASONS ? '░' : '█').repeat(length);
    const line = [
      `${' '.repeat(depth)}${name}`.padEnd(NAME_WIDTH).slice(0, NAME_WIDTH),
      paint(style, bar.padEnd(BAR_WIDTH)),
      duration(span.endMs - span.startMs).padStart(6),
      ` ${paint(style, note.slice(0, NOTE_WIDTH))}`,
    ].join(' ');
    return [line, ...inOrder.filter((child) => child.parentId === span.id).flatMap((child) => lines(child, depth + 1))];
  };

  const ids = new Set<string | undefined>(spans.map((span) => span.id));
  return inOrder.filter((span) => !ids.has(span.parentId)).flatMap((root) => lines(root, 0));
}

function describe({ name, kind, service, attributes }: Span): { name: string; note: string; style: Style } {
  const reason = WAIT_REASONS[name];
  if (reason) return { name, note: reason, style: 'yellow' };

  const ours = (key: string) => attributes[`stormbrake.${key}`];
  const stopReason = ours('stop_reason');
  if (kind === 'internal') {
    const attempts = `${ours('attempts')} ${ours('attempts') === 1 ? 'attempt' : 'attempts'}`;
    return {
      name,
      note: stopReason ? `${attempts}, gave up: ${stopReason}` : attempts,
      style: stopReason ? 'red' : 'dim',
    };
  }

  const status = attributes['http.response.status_code'] ?? attributes['error.type'];
  const style = Number(status) < 400 ? 'green' : 'red';
  if (kind === 'server') {
    const refusal = ours('refusal_reason') ? `, refused: ${ours('refusal_reason')}` : '';
    return { name: service, note: `${status}${refusal}${ours('do_not_retry') ? ', "do not retry"' : ''}`, style };
  }
  const verdict = style === 'red' && ours('class') ? ` ${ours('class')}, so ${ours('decision')}` : '';
  return {
    name: ours('attempt') ? `attempt ${ours('attempt')}${ours('probe') ? ' (probe)' : ''}` : name,
    note: `${status}${verdict}${stopReason ? `: ${stopReason}` : ''}`,
    style,
  };
}
