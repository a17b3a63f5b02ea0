import fc from 'fast-check';
import { explain, formatReport, TraceError } from '../../src/explain/index.js';
import { JsonPieces } from '../../src/explain/read/json-pieces.js';
import { asJaeger, asOtlp, storm } from './scene.js';

const spans = storm();
const otlp = asOtlp(spans);
const jaeger = asJaeger(spans);
const expected = explain(otlp);
const lines = spans.map((span) => JSON.stringify(asOtlp([span])));
const rewritten = (document, change) => JSON.stringify(document, change);

test.each([
  ['a Jaeger download', jaeger],
  ['a bare list of Jaeger traces', jaeger.data],
  [
    'an indented file with a byte order mark and CRLF',
    `\ufeff${JSON.stringify(jaeger, null, 8).replaceAll('\n', '\r\n')}`,
  ],
  [
    'Jaeger ids with no leading zeros',
    rewritten(jaeger, (key, value) => (/^(trace|span)ID$/.test(key) ? value.replace(/^0+/, '') : value)),
  ],
  ['JSON Lines in reverse, with blank lines', lines.toReversed().join('\n\n')],
  ['a list of batches', lines.map((line) => JSON.parse(line))],
  ["Jaeger's stable API", { result: otlp }],
  ["Tempo's API", { batches: otlp.resourceSpans }],
  [
    'resources after their spans',
    { resourceSpans: otlp.resourceSpans.map(({ resource, scopeSpans }) => ({ scopeSpans, resource })) },
  ],
  ['metrics in the same file', `{"resourceMetrics":[]}\n${lines.join('\n')}`],
  [
    "protobuf's own JSON mapping",
    rewritten(otlp, (key, value) => {
      if (key === 'kind') return value === 2 ? 'SPAN_KIND_SERVER' : 'SPAN_KIND_CLIENT';
      if (key === 'code') return 'STATUS_CODE_ERROR';
      return key.endsWith('Id') && value ? Buffer.from(value, 'hex').toString('base64') : value;
    }),
  ],
])('reads %s', (_name, input) => {
  expect(explain(input)).toEqual(expected);
});

test.each([
  [/line 1 is cut short/, JSON.stringify(jaeger).slice(0, -500)],
  [/line 2 is cut short/, [lines[0], lines[1].slice(0, 40), lines[2]].join('\n')],
  [/line 1 has "<!doctype html>" where a JSON object should begin\. Expected a Jaeger/, '<!doctype html>\n<p>'],
  [/not valid JSON/, "{'data': 1}"],
  [/nested more deeply/, '{"data":['.repeat(100)],
  [/over 32 MB/, `{"x":"${'x'.repeat(33 * 1024 * 1024)}"}`],
])('refuses input with %s', (message, text) => {
  expect(() => explain(text)).toThrow(message);
});

test.each([
  [/line \d+ is cut short, so its last spans are missing/, `${lines.join('\n')}\n${lines[0].slice(0, 99)}`],
  [/Jaeger reported: storage timed out/, [{ result: otlp }, { error: { message: 'storage timed out' } }]],
  [/lack a trace id/, [otlp, { resourceSpans: [{ scopeSpans: [{ spans: [{ name: 'x' }] }] }] }]],
])('keeps the rest, and warns %s', (warning, input) => {
  expect(explain(input)).toEqual({ ...expected, warnings: [expect.stringMatching(warning)] });
});

test('any value in any place gives a report or a TraceError', () => {
  const few = spans.slice(50, 60);
  const junk = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(1e308, -1, '1e999', { toString: 1 }));
  fc.assert(
    fc.property(fc.constantFrom<object>(asOtlp(few), asJaeger(few)), fc.nat(300), junk, (document, place, value) => {
      let seen = 0;
      const text = rewritten(document, (_key, old) => (seen++ === place ? value : old));
      try {
        expect(formatReport(explain(text))).not.toMatch(/NaN|undefined|Infinity/);
      } catch (error) {
        if (!(error instanceof TraceError)) throw error;
      }
    }),
    { seed: 1, numRuns: 1000 },
  );
});

describe('cutting JSON into pieces', () => {
  const text = fc.string({ unit: fc.constantFrom(...'"\\{}[],:\n é😀', '"spans":[', '"data":[') });
  const other = fc.oneof(text, fc.integer(), fc.array(text), fc.dictionary(text, text));
  const span = fc.record({ name: text, data: fc.array(other), other });
  const holder = fc.record({ before: other, spans: fc.array(span), after: other });
  const documents = fc.array(fc.record({ before: other, data: fc.array(holder), after: other }), { maxLength: 3 });

  function cut(whole, size) {
    const pieces: any[] = [];
    const cutter = new JsonPieces({ keys: new Set(['data', 'spans']), innermost: 'spans' }, (piece) =>
      pieces.push(piece),
    );
    for (let at = 0; at < whole.length; at += size) cutter.write(whole.slice(at, at + size));
    return { pieces, cutter };
  }

  test('agrees with JSON.parse, wherever the chunks end', () => {
    fc.assert(
      fc.property(
        documents,
        fc.constantFrom(0, 0, 2, 4),
        fc.oneof(fc.integer({ min: 1, max: 80 }), fc.constant(1000)),
        (all, indent, size) => {
          const whole = all.map((document) => JSON.stringify(document, null, indent)).join('\n');
          const wanted = all.flatMap((document) => [
            ...document.data.flatMap((each) => [...each.spans, { ...each, spans: [] }]),
            { ...document, data: [] },
          ]);
          const { pieces, cutter } = cut(whole, size);
          expect(JSON.stringify(pieces)).toBe(JSON.stringify(wanted));
          expect([cutter.documents, cutter.line]).toEqual([all.length, whole.split('\n').length]);
        },
      ),
      { seed: 1, numRuns: 200 },
    );
  });

  test('never takes a cut document for a whole one', () => {
    fc.assert(
      fc.property(holder, fc.nat(), (each, where) => {
        const whole = JSON.stringify({ data: [each] });
        expect(cut(whole.slice(0, 1 + (where % (whole.length - 1))), 7).cutter.unfinishedSince).toBe(1);
      }),
      { seed: 1 },
    );
  });
});
