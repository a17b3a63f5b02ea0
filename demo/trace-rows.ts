import type { Span } from './otlp.js';
import { duration } from './words.js';

export type Tone = 'served' | 'failed' | 'wait' | 'plain';

/** One line of a waterfall. */
export interface TraceRow {
  readonly span: Span;
  readonly depth: number;
  readonly name: string;
  readonly note: string;
  readonly tone: Tone;
}

const NOTABLE_QUEUE_MS = 50;

const WAIT_REASONS: Record<string, string> = {
  'wait backoff': 'our own backoff, with jitter',
  'wait server': "the server's Retry-After, plus jitter",
  'wait pacing': 'paced to stay within a quota',
  'wait recovery': 'parked until the route works again',
};

/** One trace, a span a row, children under their parent in the order in which they began. */
export function traceRows(spans: readonly Span[]): TraceRow[] {
  const inOrder = spans.toSorted((a, b) => a.startMs - b.startMs);
  const rows = (span: Span, depth: number): TraceRow[] => [
    { span, depth, ...describe(span) },
    ...inOrder.filter((child) => child.parentId === span.id).flatMap((child) => rows(child, depth + 1)),
  ];
  const ids = new Set<string | undefined>(spans.map((span) => span.id));
  return inOrder.filter((span) => !ids.has(span.parentId)).flatMap((root) => rows(root, 0));
}

function describe({ name, kind, service, attributes }: Span): Pick<TraceRow, 'name' | 'note' | 'tone'> {
  const reason = WAIT_REASONS[name];
  if (reason) return { name, note: reason, tone: 'wait' };

  const ours = (key: string) => attributes[`stormbrake.${key}`];
  const stopReason = ours('stop_reason');
  if (kind === 'internal') {
    const attempts = `${ours('attempts')} ${ours('attempts') === 1 ? 'attempt' : 'attempts'}`;
    return {
      name,
      note: stopReason ? `${attempts}, gave up: ${stopReason}` : attempts,
      tone: stopReason ? 'failed' : 'plain',
    };
  }

  const status = attributes['http.response.status_code'] ?? attributes['error.type'] ?? 'no answer';
  const tone = Number(status) < 400 ? 'served' : 'failed';
  if (kind === 'server') {
    const refusal = ours('refusal_reason') ? `, refused: ${ours('refusal_reason')}` : '';
    const queued = Number(ours('queue_ms')) >= NOTABLE_QUEUE_MS ? `, queued ${duration(Number(ours('queue_ms')))}` : '';
    return {
      name: service,
      note: `${status}${queued}${refusal}${ours('do_not_retry') ? ', "do not retry"' : ''}`,
      tone,
    };
  }
  const verdict = tone === 'failed' && ours('class') ? ` ${ours('class')}, so ${ours('decision')}` : '';
  return {
    name: ours('attempt') ? `attempt ${ours('attempt')}${ours('probe') ? ' (probe)' : ''}` : name,
    note: `${status}${verdict}${stopReason ? `: ${stopReason}` : ''}`,
    tone,
  };
}
