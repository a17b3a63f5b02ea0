import { stripVTControlCharacters } from 'node:util';
import { figuresOf } from '../../demo/report/figures.js';
import { exportNote, report } from '../../demo/report/report.js';
import { waterfall } from '../../demo/report/waterfall.js';

const span = (fields): any => ({ traceId: 't', name: 'GET', kind: 'server', attributes: {}, ...fields });
const arrival = (service, startMs) => span({ service, startMs, endMs: startMs + 1 });
const visit = (startMs, endMs, served) => ({ index: startMs, startMs, endMs, served, traceId: undefined });

const run = (variant, service): any => ({
  variant,
  startMs: 1_000,
  outage: { startMs: 3_000, endMs: 7_000 },
  visits: [
    visit(1_000, 1_020, true),
    visit(3_000, 6_000, false),
    visit(4_000, 7_500, true),
    visit(7_000, 7_020, true),
    visit(9_000, 9_020, true),
  ],
  spans: [
    ...[900, 1_000, 2_999, 3_000, 3_500, 3_998, 3_999, 7_000].map((atMs) => arrival(service, atMs)),
    arrival('orders', 3_100),
  ],
});

test('the figures count what began inside the outage, at inventory alone', () => {
  expect(figuresOf(run('stormbrake', 'inventory'))).toEqual({
    requestsInOutage: 4,
    busiestSecond: 4,
    visits: 5,
    served: 4,
    hit: 2,
    hitServed: 1,
    hitServedMedianMs: 3_500,
    failedMedianMs: 3_000,
    healthyMedianMs: 20,
    recoveryMs: 500,
  });
});

test('a failure after the repair counts against recovery', () => {
  const late = run('stormbrake', 'inventory');
  late.visits.push(visit(9_500, 9_600, false));
  expect(figuresOf(late).recoveryMs).toBe(2_600);
});

test.each([1_000, 4_000, 20_000])('the report of a %d ms outage fits 100 columns', (outageMs) => {
  const runs = { stock: run('stock', 'stock-inventory'), stormbrake: run('stormbrake', 'inventory') };
  const text = stripVTControlCharacters(report({ perSecond: 20, beforeMs: 2_000, outageMs, afterMs: 4_000 }, runs));
  expect(text).toContain('4 of 5 (80%)');
  expect(text).not.toMatch(/NaN|undefined/);
  expect(Math.max(...text.split('\n').map((line) => line.length))).toBeLessThanOrEqual(100);
});

test('a waterfall nests spans in time order and gives the reason for a wait', () => {
  const attempt = (number, status, more = {}) => ({
    'stormbrake.attempt': number,
    'http.response.status_code': status,
    ...more,
  });
  const failure = { 'stormbrake.class': 'overloaded', 'stormbrake.decision': 'retry' };
  const lines = waterfall([
    span({ id: 'd', parentId: 'a', kind: 'client', startMs: 1_900, endMs: 2_000, attributes: attempt(2, 200) }),
    span({ id: 'c', parentId: 'a', kind: 'internal', name: 'wait server', startMs: 100, endMs: 1_900 }),
    span({ id: 'b', parentId: 'a', kind: 'client', startMs: 0, endMs: 100, attributes: attempt(1, 503, failure) }),
    span({
      id: 'a',
      service: 'web',
      startMs: 0,
      endMs: 2_000,
      attributes: attempt(1, 200, { 'stormbrake.queue_ms': 60 }),
    }),
  ]).map(stripVTControlCharacters);

  expect(lines).toEqual([
    expect.stringMatching(/^web +█{20} +2\.0 s +200, queued 60 ms$/),
    expect.stringMatching(/^ attempt 1 +█ +100 ms +503 overloaded, so retry$/),
    expect.stringMatching(/^ wait server +░{18} +1\.8 s +the server's Retry-After/),
    expect.stringMatching(/^ attempt 2 +█ 100 ms +200$/),
  ]);
});

test("an endpoint's credentials are not printed", () => {
  expect(exportNote('http://user:secret@127.0.0.1:1/x?key=secret', undefined)).toMatch(
    /to http:\/\/127\.0\.0\.1:1\.$/m,
  );
});
