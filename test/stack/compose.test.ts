import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { program, ROOT, run } from './programs.js';

// Compose checks the schema and depends_on, but accepts a missing mount, a floating tag and a port used twice.
let services: Record<string, any>;
const all = (key) => Object.values(services).flatMap((service) => service[key] ?? []);

beforeAll(async () => {
  ({ services } = JSON.parse(await run(program('docker-compose'), ['config', '--format', 'json'])));
}, 120_000);

test('every mount and Dockerfile exists', () => {
  const dockerfiles = all('build').map(({ context, dockerfile }) => join(context, dockerfile));
  const paths = [...all('volumes').map((volume) => volume.source), ...dockerfiles];
  expect(paths).toContain(join(ROOT, 'otel-collector.yaml'));
  expect(paths.filter((path) => !existsSync(path))).toEqual([]);
});

test('ports are published once each, on 127.0.0.1', () => {
  const ports = all('ports');
  expect(new Set(ports.map((port) => port.host_ip))).toEqual(new Set(['127.0.0.1']));
  expect(new Set(ports.map((port) => port.published)).size).toBe(ports.length);
});

test('every image is pinned, and the Collector to the release that these tests build', () => {
  expect(all('image').filter((image) => !/:v?\d+\.\d+\.\d+$/.test(image))).toEqual([]);
  const release = services['otel-collector'].image.split(':')[1];
  expect(readFileSync(join(ROOT, 'test/stack/collector-builder.yaml'), 'utf8')).toContain(`otlpreceiver v${release}`);
});

test('every host that the configuration names is a service', () => {
  const files = all('volumes').filter(({ source }) => /\.ya?ml$/.test(source));
  const text = files.map(({ source }) => readFileSync(source, 'utf8')).join() + JSON.stringify(all('environment'));
  const hosts = [...text.matchAll(/\b([a-z][\w-]*):\d{4,5}\b/g)].map((match) => match[1]);
  expect(hosts).toContain('pager');
  expect(Object.keys(services)).toEqual(expect.arrayContaining(hosts));
});
