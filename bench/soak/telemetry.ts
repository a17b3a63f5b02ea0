import { createRequire, syncBuiltinESMExports } from 'node:module';
import { createServer } from 'node:net';
import { OTLPMetricExporter } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { HttpInstrumentation } from '@opentelemetry/instrumentation-http';
import { type MetricData, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import { NodeSDK, tracing } from '@opentelemetry/sdk-node';
import { listen } from '../loopback.js';
import { chance } from './chance.js';
import { dealt, restoreClock } from './faults.js';

// Every export fails, at once or after a stall. It never resets: the exporter would retry that until a time on the
// wall clock, and after a jump of the clock would hold its batch through the weighing.
const deadCollector = createServer((socket) => {
  dealt.add('dead Collector');
  socket.on('error', () => {}).resume();
  setTimeout(() => socket.end('not HTTP\r\n\r\n'), chance(0.5) ? 0 : 200);
}).unref();

const collector = await listen(deadCollector);
const timeoutMillis = 3000;
const batches = new tracing.BatchSpanProcessor(new OTLPTraceExporter({ url: `${collector}/v1/traces`, timeoutMillis }));
const reader = new PeriodicExportingMetricReader({
  exporter: new OTLPMetricExporter({ url: `${collector}/v1/metrics`, timeoutMillis }),
  // Read only on request: of a gauge's readings the SDK keeps the latest by the wall clock, which here jumps.
  exportIntervalMillis: 2 ** 31 - 1,
});

export const openSpans = new Set<tracing.ReadableSpan>();
export const spans = { ended: 0, ofCalls: 0 };

const watcher: tracing.SpanProcessor = {
  onStart: (span) => void openSpans.add(span),
  onEnd(span) {
    openSpans.delete(span);
    spans.ended++;
    if (span.name.startsWith('call ')) spans.ofCalls++;
  },
  forceFlush: async () => {},
  shutdown: async () => {},
};

new NodeSDK({
  autoDetectResources: false,
  sampler: new tracing.AlwaysOnSampler(),
  spanProcessors: [watcher, batches],
  metricReaders: [reader],
  logRecordProcessors: [],
  instrumentations: [new HttpInstrumentation()],
}).start();
// The instrumentation patches a module only when it is required.
createRequire(import.meta.url)('node:http');
syncBuiltinESMExports();

/** Empties the SDK's queue of spans, whose length would otherwise blur the heap's size. */
export const dropQueuedSpans = (): Promise<void> => batches.forceFlush().catch(() => {});

export async function ourMetrics(): Promise<MetricData[]> {
  restoreClock();
  await reader.forceFlush();
  const { resourceMetrics, errors } = await reader.collect();
  if (errors.length > 0) throw errors[0];
  return resourceMetrics.scopeMetrics
    .filter(({ scope }) => scope.name === 'stormbrake')
    .flatMap(({ metrics }) => metrics);
}
