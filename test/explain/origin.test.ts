import fc from 'fast-check';
import { explain, formatReport } from '../../src/explain/index.js';
import { asJaeger, asOtlp, counts, DIALECT_NAMES, type Request, series, storm, trace, traces } from './scene.js';

const STORM = { 'orders>inventory': '50/110', 'web>orders': '30/50' };
const of = (spans) => explain(asOtlp(spans));
const viaOrders = (status, sends: Request[], more = {}): Request => ({
  to: 'web',
  status,
  sends: [{ to: 'orders', ms: 1000, status, sends, ...more }],
});

describe.each(DIALECT_NAMES)('under the conventions "%s"', (dialect) => {
  test.each([asOtlp, asJaeger])('finds a storm in %p', (format) => {
    const report = explain(format(storm(dialect)));
    expect(counts(report)).toEqual(STORM);
    expect(report).toMatchObject({
      origin: 'inventory',
      faults: [{ service: 'inventory', kind: 'error', failures: 90, requests: 110, traces: 10 }],
      stackedRetries: [{ outer: { from: 'web' }, inner: { from: 'orders' }, calls: 10, worstAttempts: 9 }],
      warnings: [],
    });
    expect(report.worstTraces.map(({ retries }) => retries)).toEqual([8, 8, 8, 8, 8]);
  });
});

test('prints the verdict first, and what to change', () => {
  const text = formatReport(of(storm()));
  expect(text).toMatch(/^The fault began at inventory\.\n90 errors in 110 requests/);
  expect(text).toMatch(/orders -> inventory +50 +110 +2\.20x +0 +30 +inferred/);
  expect(text).toMatch(/2\. Retry in one layer only/);
  expect(text).toMatch(/Sampling that favours failures/);
});

test.each<[string, (index: number) => Request, string | null, string?]>([
  ['healthy traces', () => viaOrders(200, [{ to: 'db' }]), null],
  ['answers of 404', () => viaOrders(404, [{ to: 'db', status: 404 }]), null],
  ['one failure in a hundred', (n) => viaOrders(200, series({ to: 'db' }, n === 50 ? [503, 200] : [200])), null],
  ['a service that fails after a good call', () => viaOrders(500, [{ to: 'db' }]), 'orders', 'error'],
  ['an outage that retries hide', () => viaOrders(200, series({ to: 'db' }, [503, 200])), 'db', 'error'],
  ['a quota that is passed on', () => viaOrders(429, [{ to: 'db', status: 429 }]), 'db', 'quota'],
  ['an untraced provider', () => viaOrders(502, [{ to: 'pay', status: 503, served: false }]), 'pay.svc', 'error'],
  [
    'a service that stops accepting connections',
    (n) => (n < 50 ? viaOrders(200, [{ to: 'db' }]) : viaOrders(502, [{ to: 'db', status: 'ECONNREFUSED' }])),
    'db',
    'unreachable',
  ],
  [
    'a slow service that answers after everyone has left',
    () => viaOrders(504, [{ to: 'db', ms: 3000 }], { status: 'ETIMEDOUT', served: true, serverMs: 3010 }),
    'db',
    'timeout',
  ],
  [
    'a cache that always fails, beside a real outage',
    (n) => {
      const status = n > 70 ? 503 : 200;
      return viaOrders(status, [
        { to: 'db', status },
        { to: 'cache', at: 20, status: 500 },
      ]);
    },
    'db',
    'error',
  ],
  [
    'an outage whose retries use up a quota elsewhere',
    (n) =>
      viaOrders(n < 20 ? 200 : 502, [n < 35 ? { to: 'db', status: n < 20 ? 200 : 503 } : { to: 'auth', status: 429 }]),
    'db',
    'error',
  ],
])('places %s', (_name, entry, origin, kind = undefined) => {
  const report = of(traces(100, entry));
  expect(report.origin).toBe(origin);
  if (origin) expect(report.faults[0].kind).toBe(kind);
});

test.each([
  [{ 'rpc.grpc.status_code': 14 }, 'db', '10/20'],
  [{ 'rpc.response.status_code': 'DEADLINE_EXCEEDED' }, 'db', '10/20'],
  [{ 'rpc.grpc.status_code': 5 }, null, '20/20'],
])('reads the gRPC status %j', (attributes, origin, expected) => {
  const spans = traces(10, () => ({ to: 'web', sends: series({ to: 'db' }, [200, 200]) }));
  const report = of(
    spans.map((span) => (span.service === 'db' || span.kind === 'client' ? { ...span, attributes } : span)),
  );
  expect([report.origin, counts(report)]).toEqual([origin, { 'web>db': expected }]);
});

test("counts an untraced caller's retries from what guard() recorded", () => {
  const spans = traces(9, () => ({ to: 'api' })).map((span, index) => ({
    ...span,
    attributes: { ...span.attributes, 'stormbrake.attempt': (index % 3) + 1, 'stormbrake.caller': 'mobile' },
  }));
  expect(of(spans).edges).toMatchObject([{ from: 'mobile', to: 'api', calls: 3, attempts: 9, evidence: 'server' }]);
});

test("finds the application's own retry loop around stormbrake", () => {
  const sends = series({ to: 'db', attributes: { 'stormbrake.attempt': 1 } }, [503, 503]);
  const spans = trace({ to: 'web', sends }).flatMap((span) => {
    if (span.kind !== 'client') return span;
    const call = { ...span, id: `c${span.id.slice(1)}`, kind: 'internal', attributes: { 'stormbrake.attempts': 1 } };
    return [call, { ...span, parent: call.id }];
  });
  const { edges, advice } = of(spans);
  expect(edges).toMatchObject([{ calls: 2, attempts: 2, repeatedCalls: 1, evidence: 'client' }]);
  expect(advice).toContainEqual(expect.stringMatching(/Remove the retry loop/));
});

test.each([
  [3000, 'No fault found, but web is waiting on the quota of api.'],
  [20, 'No fault found.'],
])('pacing waits of %d ms with no refusal: %s', (ms, verdict) => {
  const sends = [{ to: 'api', at: ms, attributes: { 'stormbrake.attempt': 1 } }];
  const spans = traces(10, () => ({ to: 'web', sends })).flatMap((span) => {
    if (span.kind !== 'client') return span;
    const wait = { id: `c${span.id.slice(1)}`, kind: 'internal', name: 'wait pacing', startMs: span.startMs - ms, ms };
    return [span, { ...span, ...wait, attributes: {} }];
  });
  expect(formatReport(of(spans)).split('\n')[0]).toBe(verdict);
});

describe('ordinary damage', () => {
  test('duplicate spans change nothing', () => {
    const spans = storm();
    const report = of([...spans, ...spans]);
    expect(report).toEqual({ ...of(spans), warnings: [`Ignored ${spans.length} duplicate spans.`] });
  });

  test.each([-3_600_000, -50, 50, 3_600_000])('a clock that is out by %d ms changes no count', (skewMs) => {
    const report = of(
      storm().map((span) => (span.service === 'orders' ? { ...span, startMs: span.startMs + skewMs } : span)),
    );
    expect([report.origin, counts(report)]).toEqual(['inventory', STORM]);
    expect(report.faults[0].from).toMatch(/^2026-01-01T00:00:0/);
    expect(report.warnings).toEqual([expect.stringMatching(/Clocks disagree/)]);
  });

  test.each(['web', 'orders', 'inventory'])('the origin survives the loss of the server spans of %s', (service) => {
    const report = of(storm().filter((span) => span.service !== service || span.kind !== 'server'));
    expect(report.origin).toMatch(/^inventory/);
    expect(Object.values(counts(report))).toEqual(Object.values(STORM));
  });

  test('the origin survives the loss of any tenth of the spans, in any order', () => {
    const spans = storm();
    fc.assert(
      fc.property(fc.shuffledSubarray(spans, { minLength: Math.ceil(spans.length * 0.9) }), (kept) => {
        expect(of(kept).origin).toBe('inventory');
      }),
      { seed: 1, numRuns: 40 },
    );
  });

  test('any parents, cycles among them, give a report with no more calls than attempts', () => {
    const spans = storm().slice(50, 75);
    const parents = fc.array(fc.nat(spans.length), { minLength: spans.length, maxLength: spans.length });
    fc.assert(
      fc.property(parents, (chosen) => {
        const report = of(spans.map((span, index) => ({ ...span, parent: spans[chosen[index]]?.id })));
        expect(report.spans).toBe(spans.length);
        expect(report.edges.filter(({ calls, attempts }) => calls > attempts)).toEqual([]);
        expect(formatReport(report)).not.toMatch(/NaN|undefined|Infinity/);
      }),
      { seed: 1 },
    );
  });
});

test.each([
  [/sampling threshold/, storm().map((span) => ({ ...span, traceState: 'ot=th:c' }))],
  [/100% of the traces have a failure/, traces(20, () => viaOrders(500, []))],
])('says when the traces look sampled: %s', (sign, spans) => {
  expect(of(spans).sampling).toEqual([expect.stringMatching(sign)]);
});

test('folds the hosts of a crawler into one edge, past ten thousand', () => {
  const sends = Array.from({ length: 10_005 }, (_, index) => ({ to: `site${index}`, served: false }));
  const { edges } = of(trace({ to: 'crawler', sends }));
  expect([edges.length, edges[0]]).toMatchObject([10_001, { to: '(other hosts)', calls: 5 }]);
});

test('keeps escapes and secrets in spans out of the report', () => {
  const hostile = 'db\u001b[2J\u009b31m\n\u202e';
  const report = of(traces(10, () => viaOrders(502, [{ to: hostile, status: 503, path: '/?key=SECRET' }])));
  expect(report.origin).toBe('db\\u{1b}[2J\\u{9b}31m\\u{a}\\u{202e}');
  for (const output of [formatReport(report), JSON.stringify(report)]) {
    expect(output).toMatch(/^[\n -~]+$/);
    expect(output).not.toContain('SECRET');
  }
});
