import { createRequire, syncBuiltinESMExports } from 'node:module';
import type { tracing } from '@opentelemetry/sdk-node';

interface Setup {
  readonly instrumented: boolean;
  /** The origin that is sent the spans as OTLP protobuf. Without one, each batch is thrown away. */
  readonly exportTo?: string;
}

const DISCARD: tracing.SpanExporter = { export: (_spans, done) => done({ code: 0 }), shutdown: async () => {} };

/** An SDK that records every span, in batches, and every metric. Start it before got or Express is imported. */
export async function startSdk({ instrumented, exportTo }: Setup): Promise<void> {
  const { NodeSDK, tracing } = await import('@opentelemetry/sdk-node');
  const { MetricReader } = await import('@opentelemetry/sdk-metrics');
  const { HttpInstrumentation } = await import('@opentelemetry/instrumentation-http');
  const { OTLPTraceExporter } = await import('@opentelemetry/exporter-trace-otlp-proto');

  class UnreadReader extends MetricReader {
    protected async onForceFlush(): Promise<void> {}
    protected async onShutdown(): Promise<void> {}
  }
  const exporter = exportTo ? new OTLPTraceExporter({ url: `${exportTo}/v1/traces` }) : DISCARD;
  new NodeSDK({
    autoDetectResources: false,
    sampler: new tracing.AlwaysOnSampler(),
    spanProcessors: [new tracing.BatchSpanProcessor(exporter)],
    metricReaders: [new UnreadReader()],
    logRecordProcessors: [],
    instrumentations: instrumented ? [new HttpInstrumentation()] : [],
  }).start();
  // The instrumentation patches a module only when it is required.
  createRequire(import.meta.url)('node:http');
  syncBuiltinESMExports();
}
