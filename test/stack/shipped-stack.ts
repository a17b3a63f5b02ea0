// Starts the real servers on the shipped configuration files, with nothing changed but their addresses.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { eventually, freePort, program, ROOT, scratchFolder, start } from './programs.js';

const local = (port) => `127.0.0.1:${port}`;

/** Writes a copy of a shipped file with each address replaced, and refuses one that would reach beyond loopback. */
function readdress(file, addresses: Record<string, string>, folder = scratchFolder()) {
  let text = readFileSync(join(ROOT, file), 'utf8');
  for (const [from, to] of Object.entries(addresses)) {
    if (!text.includes(from)) throw new Error(`${file} no longer has "${from}".`);
    text = text.replaceAll(from, to);
  }
  const left = text.match(/0\.0\.0\.0|\b[a-z][\w-]*:\d{4,5}\b/);
  if (left) throw new Error(`${file} has an address that the test does not replace: ${left[0]}`);
  const path = join(folder, basename(file));
  writeFileSync(path, text);
  return path;
}

export async function getJson(url, parameters = {}): Promise<any> {
  const target = new URL(url);
  for (const [name, value] of Object.entries(parameters)) target.searchParams.set(name, String(value));
  const response = await fetch(target, { signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error(`${response.status} from ${target}: ${await response.text()}`);
  return response.json();
}

export async function startJaeger() {
  const [http, grpc, otlp] = [await freePort(), await freePort(), await freePort()];
  const config = readdress('ops/jaeger.yaml', {
    '0.0.0.0:16686': local(http),
    '0.0.0.0:16685': local(grpc),
    '0.0.0.0:4317': local(otlp),
  });
  await start(program('jaeger'), ['--config', config], { port: otlp });
  const url = `http://${local(http)}`;
  return {
    url,
    otlpAddress: local(otlp),
    /** Answers the search that a link to Jaeger's UI stands for. */
    follow: async (link) => (await getJson(`${url}/api/traces${new URL(link).search}`)).data,
    search: async (service, tags = {}, limit = 20) =>
      (await getJson(`${url}/api/traces`, { service, tags: JSON.stringify(tags), limit })).data,
  };
}

export async function startCollector(jaegerAddress) {
  const [grpc, http, metrics, own] = [await freePort(), await freePort(), await freePort(), await freePort()];
  const config = readdress('otel-collector.yaml', {
    '0.0.0.0:4317': local(grpc),
    '0.0.0.0:4318': local(http),
    '0.0.0.0:8889': local(metrics),
    'jaeger:4317': jaegerAddress,
    'host: 0.0.0.0': 'host: 127.0.0.1',
    'port: 8888': `port: ${own}`,
  });
  await start(program('otelcol'), ['--config', config], { port: http });
  return { otlpUrl: `http://${local(http)}`, metricsAddress: local(metrics), ownMetricsAddress: local(own) };
}

export async function startAlertmanager(webhookAddress) {
  const port = await freePort();
  const config = readdress('ops/alertmanager.yml', { 'pager:8080': webhookAddress });
  // An empty cluster address turns off gossip, which would listen on every interface.
  const args = [`--config.file=${config}`, `--web.listen-address=${local(port)}`, '--cluster.listen-address='];
  await start(program('alertmanager'), [...args, '--storage.path=data'], { port });
  return { address: local(port) };
}

async function startPrometheus(writeConfig: (folder: string) => string) {
  const port = await freePort();
  const folder = scratchFolder();
  cpSync(join(ROOT, 'ops/rules'), join(folder, 'rules'), { recursive: true });
  const args = [`--config.file=${writeConfig(folder)}`, `--web.listen-address=${local(port)}`];
  await start(program('prometheus'), [...args, '--storage.tsdb.path=data'], { port });
  const api = async (path, parameters = {}) => (await getJson(`http://${local(port)}/api/v1/${path}`, parameters)).data;
  await eventually(() => api('query', { query: '1' }));
  return { api, query: async (query) => (await api('query', { query })).result };
}

export function startPrometheusOnCollector(collector, alertmanager) {
  const addresses = {
    'alertmanager:9093': alertmanager.address,
    'otel-collector:8889': collector.metricsAddress,
    'otel-collector:8888': collector.ownMetricsAddress,
  };
  return startPrometheus((folder) => readdress('ops/prometheus.yml', addresses, folder));
}

/** With the shipped rules and no Collector: one job for each service, as docs/observability.md describes. */
export function startPrometheusOnServices(ports: Record<string, number[]>) {
  const config = {
    global: { scrape_interval: '5s', evaluation_interval: '5s' },
    rule_files: ['rules/*.yml'],
    scrape_configs: Object.entries(ports).map(([service, replicas]) => ({
      job_name: service,
      static_configs: [{ targets: replicas.map(local) }],
    })),
  };
  return startPrometheus((folder) => {
    const path = join(folder, 'prometheus.yml');
    writeFileSync(path, JSON.stringify(config));
    return path;
  });
}
