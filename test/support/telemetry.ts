import { context, metrics, propagation, trace } from '@opentelemetry/api';
import { MetricReader } from '@opentelemetry/sdk-metrics';
import { NodeSDK } from '@opentelemetry/sdk-node';

class OnDemandReader extends MetricReader {
  protected async onForceFlush() {}
  protected async onShutdown() {}
}

/** Runs a real NodeSDK for each test of the calling file. It keeps everything in memory and exports nowhere. */
export function useTelemetry() {
  let sdk;
  let reader;
  const telemetry = {
    /** Ended spans, in the order in which they ended. */
    spans: [] as any[],
    open: new Set<any>(),
    named: (name) => telemetry.spans.filter((span) => span.name === name),
    /** A metric's data points whose attributes include `labels`. */
    async points(name, labels = {}): Promise<any[]> {
      const { resourceMetrics } = await reader.collect();
      return resourceMetrics.scopeMetrics
        .flatMap((scope) => scope.metrics)
        .filter((metric) => metric.descriptor.name === name)
        .flatMap((metric) => metric.dataPoints)
        .filter((point) => Object.entries(labels).every(([key, value]) => point.attributes[key] === value));
    },
    async sum(name, labels = {}) {
      const points = await telemetry.points(name, labels);
      return points.reduce((total, point) => total + (point.value.count ?? point.value), 0);
    },
  };

  beforeEach(() => {
    telemetry.spans = [];
    telemetry.open = new Set();
    const { spans, open } = telemetry;
    reader = new OnDemandReader();
    const collector = {
      onStart: (span) => open.add(span),
      onEnd: (span) => open.delete(span) && spans.push(span),
      forceFlush: async () => {},
      shutdown: async () => {},
    };
    sdk = new NodeSDK({
      autoDetectResources: false,
      spanProcessors: [collector],
      metricReaders: [reader],
      logRecordProcessors: [],
    });
    sdk.start();
  });

  afterEach(async () => {
    await sdk.shutdown();
    for (const api of [trace, metrics, context, propagation]) api.disable();
  });

  return telemetry;
}
