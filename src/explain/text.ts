import { isHeldByQuota } from './advice.js';
import type { WaitChooser } from './model.js';
import type { Edge, Fault, Report } from './report.js';
import type { Failure } from './span.js';
import { counted, duration, figure, hopName, ratioOf } from './words.js';

const MAX_ROWS = 20;

const FAILURE_WORDS: Record<Failure, readonly [string, string]> = {
  error: ['error', 'errors'],
  timeout: ['slow or missing answer', 'slow or missing answers'],
  unreachable: ['failed connection', 'failed connections'],
  shed: ['shed request', 'shed requests'],
  quota: ['quota refusal', 'quota refusals'],
};

const CHOOSERS: Record<WaitChooser, string> = {
  backoff: "the client's backoff",
  server: "the server's Retry-After",
  pacing: "the client's pacing",
  recovery: 'the client, parked until the route recovered',
  unknown: 'not recorded (backoff or Retry-After)',
};

const EVIDENCE: Record<Edge['evidence'], string> = {
  client: 'recorded',
  server: 'recorded by the server',
  inferred: 'inferred',
  mixed: 'partly inferred',
};

/** Columns of figures are aligned to the right. */
function table(rows: readonly (readonly string[])[], figureColumns: readonly number[] = []): string[] {
  const shown = rows.slice(0, MAX_ROWS + 1);
  const widths = (shown[0] ?? []).map((_, column) => Math.max(...shown.map((row) => row[column]?.length ?? 0)));
  const pad = (cell: string, column: number): string =>
    figureColumns.includes(column) ? cell.padStart(widths[column] ?? 0) : cell.padEnd(widths[column] ?? 0);
  const lines = shown.map((row) => row.map(pad).join('  ').trimEnd());
  return rows.length > shown.length ? [...lines, `and ${figure(rows.length - shown.length)} more: see --json`] : lines;
}

const section = (title: string, lines: readonly string[]): string[] =>
  lines.length === 0 ? [] : ['', title, ...lines.map((line) => `  ${line}`)];

function failuresOf({ byKind, requests }: Fault): string {
  const kinds = Object.entries(byKind).map(([kind, total]) => counted(total, ...FAILURE_WORDS[kind as Failure]));
  return `${kinds.join(', ')} in ${counted(requests, 'request')}`;
}

function verdict({ origin, faults: [fault], edges, traces, spans }: Report): string[] {
  const read = `Read ${counted(traces, 'trace')} (${counted(spans, 'span')}).`;
  const held = edges.find(isHeldByQuota);
  if (origin === null && held) return [`No fault found, but ${held.from} is waiting on the quota of ${held.to}.`, read];
  if (origin === null || !fault) return [`No fault found${fault ? ', only scattered failures' : ''}.`, read];
  const lastedMs = Date.parse(fault.until) - Date.parse(fault.from);
  return [
    fault.kind === 'quota' ? `It began at ${origin}, with a quota.` : `The fault began at ${origin}.`,
    `${failuresOf(fault)}, over ${duration(lastedMs)} from ${fault.from.replace(/\.\d+Z$/, 'Z')}.`,
    read,
  ];
}

function edgeRows(edges: readonly Edge[]): string[] {
  if (edges.length === 0) return ['No span shows one service calling another. Is the HTTP client instrumented?'];
  const rows = edges.map((edge) => [
    hopName(edge),
    figure(edge.calls),
    figure(edge.attempts),
    ratioOf(edge),
    ...[edge.rescued, edge.failed].map((total) => (edge.evidence === 'server' ? '?' : figure(total))),
    EVIDENCE[edge.evidence],
  ]);
  return table([['', 'calls', 'attempts', 'ratio', 'rescued', 'failed', 'retries are'], ...rows], [1, 2, 3, 4, 5]);
}

/** The report as `stormbrake explain` prints it: plain text with no colour. */
export function formatReport(report: Report): string {
  const { origin, faults, edges } = report;
  const others = faults.filter(({ service }) => service !== origin).map((fault) => [fault.service, failuresOf(fault)]);
  const waits = edges.flatMap((edge) =>
    Object.entries(edge.waits).map(([chooser, { count, totalMs }]) => [
      hopName(edge),
      counted(count, 'wait'),
      `${duration(totalMs / count)} on average`,
      CHOOSERS[chooser as WaitChooser],
    ]),
  );
  const stops = edges.flatMap((edge) =>
    Object.entries(edge.stops).map(([reason, calls]) => [hopName(edge), counted(calls, 'call'), reason]),
  );
  const stacks = report.stackedRetries.map(({ outer, inner, calls, worstAttempts }) => [
    `${hopName(outer)} over ${hopName(inner)}`,
    `${counted(calls, 'call')}, of which the worst became ${figure(worstAttempts)} attempts`,
  ]);
  const worst = report.worstTraces.map(({ traceId, retries, durationMs }) => [
    traceId,
    counted(retries, 'retry', 'retries'),
    duration(durationMs),
  ]);
  const biased = report.sampling.length > 0 || edges.some(({ attempts, calls }) => attempts > calls);
  const caveat = 'The ratios describe these traces. Sampling that favours failures makes them higher than the truth.';

  return [
    ...verdict(report),
    ...section(origin === null ? 'Scattered failures' : 'Failures also began at', table(others)),
    ...section('Calls against attempts', edgeRows(edges)),
    ...section('Who chose the waits', table(waits, [1, 2])),
    ...section('Why retries stopped', table(stops, [1])),
    ...section('Two layers retry the same failure', table(stacks)),
    ...section('Worst traces', table(worst, [1, 2])),
    ...section(
      'What to change',
      report.advice.map((line, index) => `${index + 1}. ${line}`),
    ),
    ...section('Sampling', biased ? [...report.sampling, caveat] : []),
    ...section('About the input', report.warnings),
    '',
  ].join('\n');
}
