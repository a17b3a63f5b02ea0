// These run the built entry point, which `npm test` builds first, in real processes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { listen } from '../support/server.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const TIMEOUT_MS = 60_000;
const SPAN = `require('@opentelemetry/api').trace.getTracer('app').startSpan`;

const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

/** Runs a script against an OTLP receiver, which gets nothing unless it is flushed: the export intervals are long. */
async function run(script, { args = ['--import', 'stormbrake/register'], env = {}, cwd = root, hang = false } = {}) {
  const bodies: string[] = [];
  const { url } = await listen(async (req, res) => {
    bodies.push(await text(req));
    if (!hang) res.end('{}');
  });
  const child = spawn(process.execPath, [...args, '--eval', script], {
    cwd,
    timeout: TIMEOUT_MS - 5_000,
    killSignal: 'SIGKILL',
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: url,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_BSP_SCHEDULE_DELAY: '600000',
      OTEL_METRIC_EXPORT_INTERVAL: '600000',
      OTEL_SERVICE_NAME: 'shop',
      ...env,
    },
  });
  const [stdout, stderr, [code, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  const exports = bodies.map((body) => JSON.parse(body));
  const traces = exports.flatMap((body) => body.resourceSpans ?? []);
  const spans = traces.flatMap((trace) => trace.scopeSpans).flatMap((scope) => scope.spans);
  const metrics = exports
    .flatMap((body) => body.resourceMetrics ?? [])
    .flatMap((resource) => resource.scopeMetrics)
    .flatMap((scope) => scope.metrics);
  const resource = traces[0] && attributesOf(traces[0].resource);
  const names = spans.map((span) => span.name);
  return { code, signal, stdout, stderr, spans, names, metrics, resource, exported: bodies.join() };
}

const SELF_CALL = `
  const server = createServer((req, res) => res.end()).listen(0, '127.0.0.1', () => {
    get('http://me:SECRET@127.0.0.1:' + server.address().port + '/a?key=SECRET&SECRET', { agent: false }, (res) => {
      res.resume().on('end', () => server.close());
    });
  });`;
const CJS_APP = `const { createServer, get } = require('node:http'); ${SELF_CALL}`;
const ESM_APP = `import { createServer, get } from 'node:http'; ${SELF_CALL}`;

test.each([
  ['a CommonJS app, by --import', CJS_APP, ['--import', 'stormbrake/register']],
  ['a CommonJS app, by --require', CJS_APP, ['--require', 'stormbrake/register']],
  ['an ES module app', ESM_APP, ['--import', 'stormbrake/register', '--input-type=module']],
])(
  'traces %s, redacts its URLs, and flushes when it ends',
  async (_app, script, args) => {
    const { code, spans, metrics, resource, exported } = await run(script, { args });

    expect(code).toBe(0);
    const [server, client] = spans.toSorted((a, b) => a.kind - b.kind);
    expect(spans).toHaveLength(2);
    expect(server.parentSpanId).toBe(client.spanId);
    expect(attributesOf(server)['url.query']).toBe('key=REDACTED&REDACTED');
    expect(attributesOf(client)['url.full']).toMatch(
      /^http:\/\/REDACTED:REDACTED@127\.0\.0\.1:\d+\/a\?key=REDACTED&REDACTED$/,
    );
    // The script, and so the secret, is also on the command line.
    expect(exported).not.toContain('SECRET');
    expect(metrics.map((metric) => metric.name)).toContain('http.server.request.duration');
    expect(resource).toMatchObject({ 'service.name': 'shop', 'service.instance.id': expect.stringMatching(/^.{36}$/) });
  },
  TIMEOUT_MS,
);

test(
  "gives each of our client's attempts one span and one duration",
  async () => {
    const { url } = await listen((_req, res) => res.end());
    const script = `import { createClient } from 'stormbrake'; await createClient().get('${url}');`;
    const { names, metrics } = await run(script, { args: ['--import', 'stormbrake/register', '--input-type=module'] });

    expect(names).toEqual(['GET', 'call GET']);
    const durations = metrics
      .filter((metric) => metric.name === 'http.client.request.duration')
      .flatMap((metric) => metric.histogram.dataPoints)
      .filter((point) => url.endsWith(`:${attributesOf(point)['server.port']}`));
    expect(durations.map((point) => Number(point.count))).toEqual([1]);
  },
  TIMEOUT_MS,
);

test(
  "names a server's span for its Express route, but not for the end of one on a mounted router",
  async () => {
    const { spans } = await run(`
      const express = require('express');
      const ok = (req, res) => res.end();
      const app = express().get('/items/:id', ok).use('/users/:user', express.Router().get('/:id', ok));
      const server = app.listen(0, '127.0.0.1', async () => {
        for (const path of ['/items/7', '/users/ann/7']) await fetch('http://127.0.0.1:' + server.address().port + path);
        server.close().closeAllConnections();
      });`);
    expect(spans.map((span) => [span.name, attributesOf(span)['http.route']])).toEqual([
      ['GET /items/:id', '/items/:id'],
      ['GET', undefined],
    ]);
  },
  TIMEOUT_MS,
);

test(
  'keeps the instance id that the user gave, and leaves the environment as it was',
  async () => {
    const env = { OTEL_RESOURCE_ATTRIBUTES: 'service.instance.id=pod-1' };
    const print = 'console.log(process.env.OTEL_RESOURCE_ATTRIBUTES, process.env.OTEL_NODE_RESOURCE_DETECTORS)';
    const { resource, stdout } = await run(`${SPAN}('a').end(); ${print}`, { env });
    expect(resource['service.instance.id']).toBe('pod-1');
    expect(stdout).toBe('service.instance.id=pod-1 undefined\n');
  },
  TIMEOUT_MS,
);

test(
  'does nothing under OTEL_SDK_DISABLED',
  async () => {
    const script = `${SPAN}('a').end(); console.log(process.listenerCount('SIGTERM'))`;
    expect(await run(script, { env: { OTEL_SDK_DISABLED: 'true' } })).toMatchObject({ stdout: '0\n', exported: '' });
  },
  TIMEOUT_MS,
);

test(
  'names the packages to install when they are missing',
  async () => {
    const cwd = mkdtempSync(join(tmpdir(), 'stormbrake-register-'));
    try {
      for (const path of ['package.json', 'dist']) cpSync(join(root, path), join(cwd, path), { recursive: true });
      mkdirSync(join(cwd, 'node_modules/@opentelemetry'), { recursive: true });
      symlinkSync(join(root, 'node_modules/@opentelemetry/api'), join(cwd, 'node_modules/@opentelemetry/api'));
      const { code, stderr } = await run('0', { cwd });
      expect(code).toBe(1);
      expect(stderr).toContain('npm install @opentelemetry/sdk-node @opentelemetry/instrumentation-http');
    } finally {
      rmSync(cwd, { recursive: true });
    }
  },
  TIMEOUT_MS,
);

describe('a signal', () => {
  const signalled = (setUp, signal = 'SIGTERM') => `
    const alive = setInterval(() => {}, 1000);
    const drain = () => setTimeout(() => { ${SPAN}('after').end(); process.exitCode = 7; clearInterval(alive); }, 300);
    ${setUp};
    ${SPAN}('before').end();
    setImmediate(() => process.kill(process.pid, '${signal}'));`;

  test.each(['SIGTERM', 'SIGINT'])(
    '%s still kills an app that has no handler, after a flush',
    async (signal) => {
      expect(await run(signalled('', signal))).toMatchObject({ signal, names: ['before'] });
    },
    TIMEOUT_MS,
  );

  test(
    'still kills it when the collector never answers',
    async () => {
      const env = { OTEL_EXPORTER_OTLP_TIMEOUT: '600000', OTEL_BSP_EXPORT_TIMEOUT: '600000' };
      expect(await run(signalled(''), { hang: true, env })).toMatchObject({ signal: 'SIGTERM' });
    },
    TIMEOUT_MS,
  );

  test.each(['on', 'prependOnceListener'])(
    'leaves an app that listens by process.%s to drain, and exports what it does meanwhile',
    async (method) => {
      const { code, names } = await run(signalled(`process.${method}('SIGTERM', drain)`));
      expect({ code, names: names.toSorted() }).toEqual({ code: 7, names: ['after', 'before'] });
    },
    TIMEOUT_MS,
  );

  test(
    'still kills through a listener that acts only when it is the sole one, as signal-exit does',
    async () => {
      const polite = `process.on('SIGTERM', function last() {
        if (process.listenerCount('SIGTERM') === 1) process.off('SIGTERM', last).kill(process.pid, 'SIGTERM');
      })`;
      expect(await run(signalled(polite))).toMatchObject({ signal: 'SIGTERM' });
    },
    TIMEOUT_MS,
  );
});
