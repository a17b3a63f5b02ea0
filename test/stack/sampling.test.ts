// The shipped Collector's tail sampling, on made-up spans that each give one reason to keep a trace.
import { createHash, randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ATTRIBUTE } from '../../src/telemetry/names.js';
import { eventually } from './programs.js';
import { startCollector, startJaeger } from './shipped-stack.js';

const TIMEOUT_MS = 150_000;
const ERROR = 2;
let jaeger;
let collector;

beforeAll(async () => {
  jaeger = await startJaeger();
  collector = await startCollector(jaeger.otlpAddress);
}, TIMEOUT_MS);

/** Adds one span to each of a service's traces. Their ids are fixed, so the random sample is the same in every run. */
async function send(service, traces, attributes = {}, code = 0) {
  const typed = (value) => (typeof value === 'number' ? { intValue: value } : { stringValue: value });
  const encode = (values) => Object.entries(values).map(([key, value]) => ({ key, value: typed(value) }));
  const spans = Array.from({ length: traces }, (_, index) => ({
    traceId: createHash('sha256').update(`${service}${index}`).digest('hex').slice(0, 32),
    spanId: randomBytes(8).toString('hex'),
    name: 'GET',
    startTimeUnixNano: `${Date.now() - 1000}000000`,
    endTimeUnixNano: `${Date.now() - 999}000000`,
    attributes: encode(attributes),
    status: { code },
  }));
  const resource = { attributes: encode({ 'service.name': service }) };
  const response = await fetch(`${collector.otlpUrl}/v1/traces`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ resourceSpans: [{ resource, scopeSpans: [{ spans }] }] }),
  });
  expect(response.status).toBe(200);
}

function expectWholeTraces(service) {
  return eventually(async () => {
    const traces = await jaeger.search(service, {}, 100);
    expect(traces.map((trace) => trace.spans.length)).toEqual(Array(20).fill(3));
  });
}

test.each([
  ['a retry', { [ATTRIBUTE.decision]: 'retry' }, 0],
  ['a denial', { [ATTRIBUTE.decision]: 'stop' }, 0],
  ['a retry that only the server saw', { [ATTRIBUTE.attempt]: 2 }, 0],
  ['a refusal', { [ATTRIBUTE.admission]: 'refused' }, 0],
  ['a shadow refusal', { [ATTRIBUTE.admission]: 'would-refuse' }, 0],
  ['an error', {}, ERROR],
])(
  'keeps every trace with %s, with the spans that came before and after it',
  async (service, attributes, code) => {
    await send(service, 20);
    await send(service, 20, attributes, code);
    await send(service, 20);
    await expectWholeTraces(service);
  },
  TIMEOUT_MS,
);

test(
  'keeps a trace that first fails after the default deadline, and about 5% of healthy ones',
  async () => {
    const healthy = { [ATTRIBUTE.decision]: 'done', [ATTRIBUTE.attempt]: 1, [ATTRIBUTE.admission]: 'admitted' };
    await send('healthy', 1000, healthy);
    await send('late', 20, healthy);
    await sleep(35_000);
    await send('late', 20, {}, ERROR);
    await send('late', 20);
    await expectWholeTraces('late');

    const sample = await jaeger.search('healthy', {}, 1000);
    expect(sample.length).toBeGreaterThan(25);
    expect(sample.length).toBeLessThan(75);
  },
  TIMEOUT_MS,
);
