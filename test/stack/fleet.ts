// The services under test: the demo's chain as docker-compose.yml configures it, and sample-app.mjs.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { freePort, ROOT, start } from './programs.js';

export const { services } = parse(readFileSync(join(ROOT, 'docker-compose.yml'), 'utf8'), { merge: true });

/** Runs a Node service of the compose file. `addresses` replace or, when undefined, remove its variables. */
export function startComposed(name, addresses, port = 0) {
  const [, ...args] = services[name].command.map((arg) => (arg.startsWith('build/') ? join(ROOT, arg) : arg));
  const listen = port ? { HOST: '127.0.0.1', PORT: String(port) } : {};
  const env = { ...services[name].environment, ...listen, ...addresses };
  const stray = Object.values(env).find((value) =>
    /^(0\.0\.0\.0|(http|redis):\/\/(?!127\.0\.0\.1:))/.test(String(value)),
  );
  if (stray) throw new Error(`${name} has an address that the test does not replace: ${stray}`);
  return start(process.execPath, args, { port, env });
}

export async function startPager() {
  const port = await freePort();
  const { output } = await startComposed('pager', {}, port);
  return {
    address: `127.0.0.1:${port}`,
    /** Every alert notified so far, in order, with the path that it was posted to. */
    alerts: () =>
      [...output().matchAll(/^(\/\w+) ({.*})$/gm)].flatMap(([, path, body]) =>
        JSON.parse(body).alerts.map((alert) => ({ ...alert, path })),
      ),
  };
}

/** Every service pushes to the Collector and can also be scraped, on `metricsPorts`. */
export async function startFleet(otlpUrl) {
  const metricsPorts: Record<string, number[]> = {};
  const running: Awaited<ReturnType<typeof start>>[] = [];

  async function telemetry(service) {
    const port = await freePort();
    metricsPorts[service] = [...(metricsPorts[service] ?? []), port];
    return {
      OTEL_EXPORTER_OTLP_ENDPOINT: otlpUrl,
      OTEL_METRICS_EXPORTER: 'otlp,prometheus',
      OTEL_EXPORTER_PROMETHEUS_HOST: '127.0.0.1',
      OTEL_EXPORTER_PROMETHEUS_PORT: String(port),
    };
  }

  async function startRole(role, downstream?) {
    const port = await freePort();
    running.push(await startComposed(role, { ...(await telemetry(role)), DOWNSTREAM: downstream }, port));
    return `http://127.0.0.1:${port}`;
  }

  const inventoryUrl = await startRole('inventory');
  const webUrl = await startRole('web', await startRole('orders', inventoryUrl));
  // The test causes the one fault itself, so that the alert has time to resolve.
  running.push(await startComposed('traffic', { TARGET: webUrl, FAULT_TARGET: undefined, DURATION_SECONDS: '420' }));

  const { OTEL_METRIC_EXPORT_INTERVAL, OTEL_METRIC_EXPORT_TIMEOUT } = services.web.environment;
  const args = ['--import', join(ROOT, 'dist/register/index.js'), join(ROOT, 'test/stack/sample-app.mjs')];
  for (const kind of ['healthy', 'flaky', 'flaky', 'troubled']) {
    const exporting = { ...(await telemetry(kind)), OTEL_METRIC_EXPORT_INTERVAL, OTEL_METRIC_EXPORT_TIMEOUT };
    const env = { ...exporting, KIND: kind, OTEL_SERVICE_NAME: kind };
    running.push(await start(process.execPath, args, { port: Number(env.OTEL_EXPORTER_PROMETHEUS_PORT), env }));
  }
  return { inventoryUrl, metricsPorts, stop: () => Promise.all(running.map(({ stop }) => stop('SIGKILL'))) };
}
