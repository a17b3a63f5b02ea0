import request from 'supertest';
import { createLiveApp } from '../../demo/live/app.js';
import { Board } from '../../demo/live/board.js';
import { Recording } from '../../demo/recording.js';
import { perVariant, serviceName } from '../../demo/topology.js';
import { listen } from '../support/server.js';

const ZERO_MS = 1_000_000;
const nanoseconds = (ms) => `${(ZERO_MS + ms) * 1e6}`;
const pairs = (values) =>
  Object.entries(values).map(([key, value]) => ({
    key,
    value: typeof value === 'number' ? { intValue: value } : { stringValue: value },
  }));

function setUp() {
  const recordings = perVariant(() => new Recording());
  const board = new Board(recordings, 2, ZERO_MS);
  let spanCount = 0;
  const resource = (variant, role) => ({ attributes: pairs({ 'service.name': serviceName(variant, role) }) });

  /** A server's span in user request `index`. Web's is the root. */
  function span(variant, role, index, [fromMs, toMs], status) {
    const rootId = `f${index}`.padStart(16, '0');
    const otlp = {
      traceId: `${index}`.padStart(32, 'a'),
      spanId: role === 'web' ? rootId : `${++spanCount}`.padStart(16, '0'),
      parentSpanId: role === 'web' ? undefined : rootId,
      name: 'GET',
      kind: 2,
      startTimeUnixNano: nanoseconds(fromMs),
      endTimeUnixNano: nanoseconds(toMs),
      status: { code: status >= 500 ? 2 : 0 },
      attributes: pairs({ 'url.path': `/items/${index}`, 'http.response.status_code': status }),
    };
    recordings[variant].addTraces({
      resourceSpans: [{ resource: resource(variant, role), scopeSpans: [{ spans: [otlp] }] }],
    });
  }

  /** One export, with a series for each value. */
  function metric(role, name, atMs, ...values) {
    const dataPoints = values.map((asDouble) => ({ attributes: [], timeUnixNano: nanoseconds(atMs), asDouble }));
    recordings.stormbrake.addMetrics({
      resourceMetrics: [
        { resource: resource('stormbrake', role), scopeMetrics: [{ metrics: [{ name, sum: { dataPoints } }] }] },
      ],
    });
  }

  const fault = (fromMs, toMs) =>
    board.noteFault(
      'outage',
      perVariant(() => ({ startMs: ZERO_MS + fromMs, endMs: ZERO_MS + toMs })),
    );
  function stateAt(ms): any {
    board.refresh(ZERO_MS + ms);
    return board.state(ZERO_MS + ms);
  }
  return { board, span, metric, fault, stateAt };
}

test('the charts count each request in the second in which it began, and a repeat as a retry', () => {
  const { span, stateAt } = setUp();
  span('stock', 'inventory', 0, [100, 110], 200);
  span('stock', 'web', 0, [90, 120], 200);
  span('stock', 'inventory', 1, [1_100, 1_110], 503);
  span('stock', 'inventory', 1, [2_100, 2_110], 429);
  span('stock', 'inventory', 1, [2_900, 3_050], 503);
  span('stock', 'web', 1, [1_090, 3_090], 502);

  const { timeline } = stateAt(3_600);
  expect(timeline.stock).toEqual({
    load: [1, 1, 2],
    refusals: [0, 1, 2],
    retryPercent: [0, 0, 50],
    servedPercent: [100, 0, null],
    waitSeconds: [0.03, 2, null],
  });
  expect(timeline.stormbrake.load).toEqual([0, 0, 0]);
});

test('a second has no success rate while one of its users is still waiting', () => {
  const { span, stateAt } = setUp();
  span('stormbrake', 'web', 0, [100, 120], 200);
  span('stormbrake', 'inventory', 1, [600, 610], 503);
  expect(stateAt(1_600).timeline.stormbrake.servedPercent).toEqual([null]);
  span('stormbrake', 'web', 1, [590, 1_700], 503);
  expect(stateAt(1_900).timeline.stormbrake.servedPercent).toEqual([50]);
});

test("a gauge is its own service's newest reading, and a counter is a rate over all of its series", () => {
  const { metric, stateAt } = setUp();
  metric('inventory', 'stormbrake.server.retry.ratio', 1_500, 0.25);
  metric('orders', 'stormbrake.server.retry.ratio', 1_600, 0.9);
  metric('orders', 'stormbrake.client.retries_denied', 400, 10, 1);
  metric('orders', 'stormbrake.client.retries_denied', 2_400, 16, 3);

  const { timeline } = stateAt(3_600);
  expect(timeline.stormbrake.retryPercent).toEqual([null, 25, 25]);
  expect(timeline.retriesDenied).toEqual([0, 0, 4]);
});

test('a fault is judged by the users who came during it, those still waiting included', () => {
  const { board, span, fault, stateAt } = setUp();
  fault(1_000, 3_000);
  span('stock', 'web', 1, [900, 1_100], 200);
  span('stock', 'inventory', 2, [1_010, 1_020], 503);
  span('stock', 'inventory', 2, [3_010, 3_020], 200);
  span('stock', 'web', 2, [1_000, 3_100], 200);
  span('stock', 'inventory', 3, [1_510, 1_520], 503);
  span('stock', 'web', 6, [3_000, 3_010], 200);
  span('stormbrake', 'web', 2, [1_000, 1_050], 503);

  const { episode } = stateAt(4_000);
  expect(episode.stock).toMatchObject({
    users: { served: 1, failed: 0, waiting: 1 },
    requestsAtInventory: 2,
    servedMedianMs: 2_100,
    report: { traces: 1, spans: 3 },
  });
  expect(episode.choices).toEqual([{ index: 2, intoFaultMs: 0, stock: 'served', stormbrake: 'failed' }]);
  expect(board.episode?.waterfalls(2).stock.map((row) => row.note)).toEqual(['200', '503', '200']);
});

describe("the page's server", () => {
  async function start() {
    const caused: unknown[] = [];
    const app = createLiveApp(setUp().board, async (fault) => {
      caused.push(fault);
      return perVariant(() => ({ startMs: Date.now(), endMs: Date.now() + fault.durationMs }));
    });
    return { caused, page: request((await listen(app)).url) };
  }

  test('causes one fault at a time', async () => {
    const { page, caused } = await start();
    const fault = { kind: 'quota', durationMs: 20_000 };
    await page.put('/fault').send(fault).expect(204);
    await page.put('/fault').send(fault).expect(409);
    expect(caused).toEqual([fault]);
  });

  test.each([
    ['{"kind":"flood","durationMs":4000}', /kind/],
    ['{"kind":"outage","durationMs":600000}', /durationMs/],
    ['{"kind":', /JSON/],
  ])('refuses the fault %s', async (body, reason) => {
    const { page, caused } = await start();
    await page.put('/fault').type('json').send(body).expect(400, reason);
    expect(caused).toEqual([]);
  });

  test('has no traces before the first fault', async () => {
    const { page } = await start();
    expect((await page.get('/traces-stock.json')).status).toBe(404);
  });

  test("does not answer under another site's name", async () => {
    const { page } = await start();
    expect((await page.get('/state')).status).toBe(200);
    expect((await page.get('/state').set('host', 'example.test')).status).toBe(403);
  });
});
