import { printable } from '../headers/printable.js';
import { adviceFor } from './advice.js';
import { type Blame, blameTrace } from './blame.js';
import { callsOf } from './calls.js';
import { Directory } from './directory.js';
import { Edges } from './edges.js';
import { type LinkedTrace, link } from './link.js';
import type { Attempt, Handler } from './model.js';
import { type Arrivals, rankFaults } from './origin.js';
import type { Report, WorstTrace } from './report.js';
import { isFailure, type Span } from './span.js';
import { Stacks } from './stacked.js';
import { entry } from './tally.js';
import type { Traces } from './traces.js';
import { buildTree, type Tree } from './tree.js';
import { counted } from './words.js';

const WORST_TRACES = 5;
const PASSES = 3;
/** A tree of this many spans outlives the young generation, so building it again would only pile up garbage. */
const LARGE_TRACE = 50_000;
/** With this share of traces in trouble, the healthy ones have probably been filtered out. */
const SUSPICIOUS_SHARE = 0.5;

export type OnProgress = (share: number) => void;

/** The state that the passes over the traces build up. Each pass needs the whole of the one before. */
class Analysis {
  readonly directory = new Directory();
  readonly edges = new Edges();
  readonly stacks = new Stacks();
  readonly arrivals = new Map<string, Arrivals>();
  readonly samplers = new Set<string>();
  readonly troubled: WorstTrace[] = [];
  readonly #largeTrees = new Map<LinkedTrace, Tree>();
  orphans = 0;
  skewedTraces = 0;
  rootlessFailures = 0;

  learnNames(trace: LinkedTrace): void {
    const { handlers, orphans, skewed } = this.#treeOf(trace);
    this.orphans += orphans;
    if (skewed) this.skewedTraces++;
    for (const { marks } of trace.spans)
      if (marks?.sampledBy && this.samplers.size < 3) this.samplers.add(marks.sampledBy);
    for (const { service, requests, span } of handlers) {
      this.directory.services.add(service);
      for (const request of requests) this.directory.learn(service, request);
      if (span?.kind === 'client' && span.attempt === 0 && isFailure(span.outcome)) this.rootlessFailures++;
    }
  }

  /** Built again for each pass, since keeping every trace's tree would double the memory. */
  #treeOf(trace: LinkedTrace): Tree {
    const tree = this.#largeTrees.get(trace) ?? buildTree(trace);
    if (trace.spans.length > LARGE_TRACE) this.#largeTrees.set(trace, tree);
    return tree;
  }

  #handlersOf(trace: LinkedTrace): Handler[] {
    const { handlers } = this.#treeOf(trace);
    for (const handler of handlers) {
      if (handler.requests.length > 0 && handler.calls.length === 0) handler.calls = callsOf(handler, this.directory);
    }
    return handlers;
  }

  countCalls(trace: LinkedTrace): void {
    const handlers = this.#handlersOf(trace);
    const earliest = trace.spans.reduce((a, b) => (b.startMs < a.startMs ? b : a));
    for (const handler of handlers) {
      this.edges.addHandler(handler);
      const { span, serves } = handler;
      if (serves || span?.kind !== 'server' || span.attempt === 0) continue;
      // Where the caller does send spans, this one's parent was lost, and the caller's own count stands.
      const caller = span.marks?.caller;
      const untraced = span.parentId === undefined || earliest.service === span.service;
      if (untraced && (caller === undefined || !this.directory.services.has(caller))) this.edges.addUntraced(span);
    }
  }

  placeBlame(trace: LinkedTrace): void {
    const handlers = this.#handlersOf(trace);
    const blames = blameTrace(handlers, this.edges.isOptional);
    let retries = 0;
    let failures = 0;
    let startMs = Infinity;
    let endMs = -Infinity;

    const arrive = (key: Attempt | Handler, service: string, span: Span, shiftMs: number, harmless: boolean): void => {
      const arrivals = entry(this.arrivals, service, () => ({ otherwiseMs: [], incidents: [] }));
      const blame: Blame | undefined = blames.get(key);
      // By its end: a request that times out begins before the failures that it is the victim of.
      const atMs = span.endMs + shiftMs;
      if (blame?.cause.span !== span) return void arrivals.otherwiseMs.push(atMs);
      arrivals.incidents.push({ atMs, kind: blame.cause.kind, traceId: trace.id, harmless });
      failures++;
    };

    for (const handler of handlers) {
      const { span, serves, shiftMs } = handler;
      if (span) {
        startMs = Math.min(startMs, span.startMs + shiftMs);
        endMs = Math.max(endMs, span.endMs + shiftMs);
        const isEntry = !serves && (span.kind === 'server' || span.kind === 'consumer');
        if (isEntry) arrive(handler, handler.service, span, shiftMs, false);
      }
      for (const call of handler.calls) {
        retries += call.attempts.length - 1;
        this.stacks.add(call, blames);
        const harmless = call.attempts.length === 1 && this.edges.isOptional(call);
        for (const attempt of call.attempts) {
          const clock = attempt.span.kind === 'server' ? (attempt.served ?? handler) : handler;
          arrive(attempt, call.to, attempt.span, clock.shiftMs, harmless);
        }
      }
    }
    if (retries + failures === 0) return;
    this.troubled.push({ traceId: trace.id, retries, failures, durationMs: Math.max(0, Math.round(endMs - startMs)) });
  }

  samplingSigns(traceCount: number): string[] {
    const signs = [...this.samplers].map((sampler) => `Spans record ${sampler}.`);
    if (this.troubled.length > traceCount * SUSPICIOUS_SHARE) {
      const share = Math.round((100 * this.troubled.length) / traceCount);
      signs.push(`${share}% of the traces have a failure or a retry, as they would after tail sampling or a search.`);
    }
    return signs;
  }

  warnings(duplicates: number): string[] {
    const { orphans, skewedTraces, rootlessFailures } = this;
    return [
      duplicates > 0 && `Ignored ${counted(duplicates, 'duplicate span')}.`,
      orphans > 0 && `The parent is missing for ${counted(orphans, 'span')}, so some attempts may be uncounted.`,
      skewedTraces > 0 && `Clocks disagree in ${counted(skewedTraces, 'trace')}; times follow the caller's clock.`,
      rootlessFailures > 0 &&
        `${counted(rootlessFailures, 'failed request')} had no parent span, so any retry is in another trace and ` +
          'looks like a new call. Start a span around the work.',
    ].filter((warning) => warning !== false);
  }
}

export function analyse(traces: Traces, onProgress?: OnProgress): Report {
  const analysis = new Analysis();
  const linked = Array.from(traces.byId, ([id, spans]) => link(id, spans));
  const spanCount = linked.reduce((sum, { spans }) => sum + spans.length, 0);
  let done = 0;
  function eachTrace(visit: (trace: LinkedTrace) => void): void {
    for (const trace of linked) {
      visit(trace);
      if (++done % 1024 === 0) onProgress?.(done / (linked.length * PASSES));
    }
  }
  eachTrace((trace) => analysis.learnNames(trace));
  eachTrace((trace) => analysis.countCalls(trace));
  eachTrace((trace) => analysis.placeBlame(trace));

  const edges = analysis.edges.list();
  const faults = rankFaults(analysis.arrivals, edges);
  const [origin] = faults.filter((fault) => !fault.background);
  const stackedRetries = analysis.stacks.list();
  return {
    origin: origin?.service ?? null,
    traces: linked.length,
    spans: spanCount,
    faults,
    edges,
    stackedRetries,
    worstTraces: analysis.troubled
      .sort((a, b) => b.retries - a.retries || b.durationMs - a.durationMs || (a.traceId < b.traceId ? -1 : 1))
      .slice(0, WORST_TRACES)
      .map((trace) => ({ ...trace, traceId: printable(trace.traceId, 64) })),
    advice: adviceFor(origin, edges, stackedRetries),
    sampling: [...traces.samplingSigns, ...analysis.samplingSigns(linked.length)],
    warnings: [...traces.warnings, ...analysis.warnings(traces.spanCount - spanCount)],
  };
}
