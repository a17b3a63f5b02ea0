// Large inputs made from recorded traces, so that each span is as long as a real one.
import { readFileSync } from 'node:fs';

const recorded = (name: string): string =>
  readFileSync(new URL(`../../../test/fixtures/traces/${name}`, import.meta.url), 'utf8');

const LINES = recorded('node.jsonl');
const TRACE_ID = /("trace(?:Id|ID)":"\w{24})\w{8}/g;
const SECONDS = /("(?:startTime|startTimeUnixNano|endTimeUnixNano)":"?)(\d{10})/g;
const SPAN_ID = /("(?:spanId|parentSpanId)":"\w{8})\w{8}/g;

export const SPANS_PER_COPY = LINES.split('"spanId"').length - 1;

const hex = (copy: number): string => copy.toString(16).padStart(8, '0');
const later = (text: string, copy: number): string =>
  text.replace(SECONDS, (_, key: string, seconds: string) => key + (Number(seconds) + copy));
const asNewTraces = (text: string, copy: number): string => later(text, copy).replace(TRACE_ID, `$1${hex(copy)}`);

function* document(key: string, elements: readonly unknown[], copies: number): Iterable<string> {
  const text = JSON.stringify(elements).slice(1, -1);
  yield `{"${key}":[`;
  for (let copy = 0; copy < copies; copy++) yield (copy > 0 ? ',' : '') + asNewTraces(text, copy);
  yield ']}';
}

export const INPUTS: Record<string, (copies: number) => Iterable<string>> = {
  jaeger: (copies) => document('data', JSON.parse(recorded('node.jaeger.json')).data, copies),

  otlp(copies) {
    const batches = LINES.trim().split('\n');
    return document(
      'resourceSpans',
      batches.flatMap((line) => JSON.parse(line).resourceSpans),
      copies,
    );
  },

  *'otlp-lines'(copies) {
    for (let copy = 0; copy < copies; copy++) yield asNewTraces(LINES, copy);
  },

  /** The hardest shape: one trace, in which one handler of web sends every request. */
  *'one-trace'(copies) {
    const spans = LINES.trim()
      .split('\n')
      .flatMap((line) => JSON.parse(line).resourceSpans)
      .flatMap(({ scopeSpans }) => scopeSpans)
      .flatMap(({ spans }) => spans as { spanId: string; parentSpanId: string }[]);
    const ids = new Set(spans.map(({ spanId }) => spanId));
    const roots = spans.filter(({ parentSpanId }) => !ids.has(parentSpanId)).map(({ spanId }) => spanId);
    const text = LINES.replace(/"traceId":"\w+"/g, `"traceId":"${'a'.repeat(32)}"`);
    for (let copy = 0; copy < copies; copy++) {
      const renumber = (whole: string, start: string): string =>
        roots.some((root) => whole.endsWith(root)) ? whole : start + hex(copy);
      yield later(text, copy).replace(SPAN_ID, renumber);
    }
  },
};
