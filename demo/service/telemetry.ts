import { type ExportResult, ExportResultCode, setGlobalErrorHandler } from '@opentelemetry/core';
import { OTLPMetricExporter } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { HttpInstrumentation } from '@opentelemetry/instrumentation-http';
import { JsonMetricsSerializer, JsonTraceSerializer } from '@opentelemetry/otlp-transformer';
import {
  defaultResource,
  envDetector,
  resourceFromAttributes,
  serviceInstanceIdDetector,
} from '@opentelemetry/resources';
import { PeriodicExportingMetricReader, type PushMetricExporter } from '@opentelemetry/sdk-metrics';
import { NodeSDK, type NodeSDKConfiguration } from '@opentelemetry/sdk-node';
import { AlwaysOnSampler, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace';
import { FAULT_PATH, HEALTH_PATH } from '../topology.js';
import { tellParent } from './messages.js';
import { otlpEndpoint } from './otlp-endpoint.js';

/** Must run before Express and got are loaded, so that the instrumentation sees `node:http` being required. */
export function startTelemetry(serviceName: string): NodeSDK {
  const sdk = new NodeSDK({
    resource: defaultResource().merge(resourceFromAttributes({ 'service.name': serviceName })),
    // Replicas that push metrics collide without an instance id. The environment comes last, so that it wins.
    resourceDetectors: [serviceInstanceIdDetector, envDetector],
    instrumentations: [
      new HttpInstrumentation({ ignoreIncomingRequestHook: ({ url }) => url === HEALTH_PATH || url === FAULT_PATH }),
    ],
    logRecordProcessors: [],
    ...(process.send ? exportToParent() : exportByEnvironment()),
  });
  sdk.start();
  return sdk;
}

/** Leaves the choice to the SDK, except that it would send to localhost:4318 when told nothing. */
function exportByEnvironment(): Partial<NodeSDKConfiguration> {
  for (const signal of ['TRACES', 'METRICS'] as const) {
    if (!otlpEndpoint(signal)) process.env[`OTEL_${signal}_EXPORTER`] ||= 'none';
  }
  setGlobalErrorHandler((error) => console.error(`Telemetry was not exported: ${reasonOf(error)}`));
  return {};
}

function exportToParent(): Partial<NodeSDKConfiguration> {
  const spanExporters: SpanExporter[] = [parentExporter('traces', JsonTraceSerializer)];
  const metricExporters: PushMetricExporter[] = [parentExporter('metrics', JsonMetricsSerializer)];
  // Short, so that an endpoint that is down is reported before the run is over.
  const timeoutMillis = 3_000;
  if (otlpEndpoint('TRACES')) spanExporters.push(new OTLPTraceExporter({ timeoutMillis }));
  if (otlpEndpoint('METRICS')) metricExporters.push(new OTLPMetricExporter({ timeoutMillis }));
  setGlobalErrorHandler((error) => void tellParent({ kind: 'export-failed', reason: reasonOf(error) }));
  return {
    // The parent counts requests by their spans, so none may be sampled out or dropped.
    sampler: new AlwaysOnSampler(),
    spanProcessors: spanExporters.map(
      (exporter) => new BatchSpanProcessor({ exporter, scheduledDelayMillis: 250, maxQueueSize: 20_000 }),
    ),
    metricReaders: metricExporters.map(
      (exporter) => new PeriodicExportingMetricReader({ exporter, exportIntervalMillis: 1_000 }),
    ),
  };
}

function parentExporter<Batch>(
  kind: 'traces' | 'metrics',
  serializer: { serializeRequest(batch: Batch): Uint8Array | undefined },
) {
  return {
    export(batch: Batch, done: (result: ExportResult) => void): void {
      const json = new TextDecoder().decode(serializer.serializeRequest(batch));
      void tellParent({ kind, json }).then(() => done({ code: ExportResultCode.SUCCESS }));
    },
    forceFlush: async (): Promise<void> => {},
    shutdown: async (): Promise<void> => {},
  };
}

function reasonOf(error: string | { message?: string; code?: string | number }): string {
  return typeof error === 'string' ? error : error.message || String(error.code);
}
