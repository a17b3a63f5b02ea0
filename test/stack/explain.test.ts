// Holds `stormbrake explain` to what really happened, as read from a real Collector's file and a real Jaeger.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { explain } from '../../src/explain/index.js';
import { stormbrake } from '../cli/run.js';
import { onlyTraces } from '../explain/scene.js';
import { eventually, freePort, program, ROOT, scratchFolder, start } from './programs.js';
import { getJson, startJaeger } from './shipped-stack.js';

const SCENES = ['healthy', 'outage', 'blip', 'quota', 'slow', 'reset', 'down'];
const CLIENTS = ['stock', 'stormbrake'];
const REQUESTS = 6;
const folder = scratchFolder();
const file = join(folder, 'traces.jsonl');
const fleets: Record<string, any> = {};
let jaeger;
let closed;

async function startFileCollector() {
  const port = await freePort();
  const exporters = { file: { path: file }, otlp_grpc: { endpoint: jaeger.otlpAddress, tls: { insecure: true } } };
  const config = {
    receivers: { otlp: { protocols: { http: { endpoint: `127.0.0.1:${port}` } } } },
    exporters,
    service: {
      pipelines: { traces: { receivers: ['otlp'], exporters: Object.keys(exporters) } },
      telemetry: { metrics: { level: 'none' } },
    },
  };
  writeFileSync(join(folder, 'collector.yaml'), JSON.stringify(config));
  const collector = await start(program('otelcol'), ['--config', join(folder, 'collector.yaml')], { port });
  return { ...collector, url: `http://127.0.0.1:${port}` };
}

/** A trace's id begins with its client and its scene, so that one run serves every test. */
const prefixOf = (client, scene) => `a${CLIENTS.indexOf(client)}${SCENES.indexOf(scene)}`;

async function runFleet(CLIENT, otlpUrl) {
  const fleet: Record<string, any> = {};
  let url = '';
  for (const ROLE of ['inventory', 'orders', 'web']) {
    const port = await freePort();
    const telemetry = {
      OTEL_EXPORTER_OTLP_ENDPOINT: otlpUrl,
      OTEL_METRICS_EXPORTER: 'none',
      OTEL_LOGS_EXPORTER: 'none',
    };
    const env = { ...telemetry, ROLE, CLIENT, PORT: String(port), DOWNSTREAM: url, CLOSED: `http://${closed}` };
    fleet[ROLE] = await start(process.execPath, [join(ROOT, 'test/stack/explain-app.mjs')], { port, env });
    url = `http://127.0.0.1:${port}`;
  }
  const send = (scene, index) => {
    const traceparent = `00-${prefixOf(CLIENT, scene)}${String(index).padStart(29, '0')}-${'1'.repeat(16)}-01`;
    return fetch(`${url}/${scene}/${index}`, { headers: { traceparent } }).then((response) => response.text());
  };
  // Faults make guard() shed retries, so the scenes that expect to be served run first.
  for (const scenes of [['healthy'], ['blip'], ['quota'], ['outage', 'slow', 'reset', 'down']]) {
    await Promise.all(scenes.flatMap((scene) => Array.from({ length: REQUESTS }, (_, index) => send(scene, index))));
  }
  for (const role of ['web', 'orders', 'inventory']) await fleet[role].stop();
  fleets[CLIENT] = fleet;
}

beforeAll(async () => {
  jaeger = await startJaeger();
  closed = `127.0.0.1:${await freePort()}`;
  const collector = await startFileCollector();
  await Promise.all(CLIENTS.map((client) => runFleet(client, collector.url)));
  await collector.stop();
}, 180_000);

const fromFile = (prefix) => explain(onlyTraces(readFileSync(file, 'utf8'), prefix));

const logged = (service, line) =>
  service
    .output()
    .split('\n')
    .filter((each) => each === line).length;
const verdictOf = ({ origin, spans, traces, edges }) => ({
  origin,
  spans,
  traces,
  edges: edges.map(({ from, to, calls, attempts, rescued, stops }) => ({ from, to, calls, attempts, rescued, stops })),
});

describe.each(CLIENTS)('with the %s client', (client) => {
  test.each([
    ['healthy', undefined],
    ['outage', 'error'],
    ['blip', 'error'],
    ['quota', 'quota'],
    ['slow', 'timeout'],
    ['reset', 'unreachable'],
    ['down', 'unreachable'],
  ])('the Collector\'s file of "%s" gives the true counts and origin', (scene, kind) => {
    const { web, orders, inventory } = fleets[client];
    const { origin, faults, edges, stackedRetries } = fromFile(prefixOf(client, scene));
    const last = scene === 'down' ? closed : `${client}-inventory`;
    const ordersCalls = logged(orders, `called ${scene}`);
    const refused = ordersCalls * (client === 'stock' ? 3 : 4);
    expect(edges.toSorted((a, b) => b.from.localeCompare(a.from))).toMatchObject([
      { to: `${client}-orders`, calls: logged(web, `called ${scene}`), attempts: logged(orders, `got ${scene}`) },
      { to: last, calls: ordersCalls, attempts: scene === 'down' ? refused : logged(inventory, `got ${scene}`) },
    ]);
    expect(edges.map(({ evidence }) => evidence)).toEqual(Array(2).fill(client === 'stock' ? 'inferred' : 'client'));
    expect([origin, faults[0]?.kind]).toEqual([kind ? last : null, kind]);
    const lasting = ['outage', 'slow', 'reset', 'down'].includes(scene);
    expect(stackedRetries.map(({ worstAttempts }) => worstAttempts)).toEqual(client === 'stock' && lasting ? [9] : []);
  });

  test("Jaeger's API and its download give what the file gives", async () => {
    const expected = verdictOf(fromFile(`a${CLIENTS.indexOf(client)}`));
    const service = `${client}-web`;
    await eventually(async () => {
      const { stdout } = await stormbrake(['explain', jaeger.url, '--service', service, '--since', '15m', '--json']);
      expect(verdictOf(JSON.parse(stdout))).toEqual(expected);
    });
    const download = await getJson(`${jaeger.url}/api/traces`, { service, limit: 1000 });
    expect(verdictOf(explain(download))).toEqual(expected);
  }, 120_000);
});

test('stormbrake spans say who chose the waits and why retries stopped', () => {
  expect(Object.keys(fromFile(prefixOf('stormbrake', 'quota')).edges[0].waits)).toContain('server');
  expect(fromFile(prefixOf('stormbrake', 'outage')).edges).toMatchObject([
    { from: 'stormbrake-orders', waits: { backoff: {} }, stops: { attempts: expect.any(Number) } },
    { from: 'stormbrake-web', waits: {}, stops: { 'server-said-no': REQUESTS } },
  ]);
});

test.each([
  [`/trace/a01${'0'.repeat(29)}`, [], /began at stock-inventory[\s\S]*Read 1 trace/],
  ['/search?service=stock-web', ['--limit', '5'], /Read 5 traces[\s\S]*Jaeger stopped at 5 traces/],
  ['', [], /needs --service\. It knows these services: stock-inventory, /],
  ['', ['--service', 'wbe'], /no traces of "wbe"/],
  [`/trace/${'f'.repeat(32)}`, [], /answered 404/],
])('the Jaeger address "%s" with %j', async (path, args, expected) => {
  const { stdout, stderr } = await stormbrake(['explain', jaeger.url + path, ...args]);
  expect(stdout + stderr).toMatch(expected);
});
