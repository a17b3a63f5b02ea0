import {
  type Attributes,
  type Counter,
  createNoopMeter,
  type Histogram,
  type Meter,
  type MeterProvider,
  metrics,
  type ObservableCallback,
} from '@opentelemetry/api';
import { type MetricDefinition, SCOPE } from './names.js';

/**
 * Returns a getter for what `create` makes from the current meter, or undefined while no SDK is registered. The metrics
 * API has no proxy, so instruments made before the SDK starts would stay silent for ever; they are made again instead.
 */
export function perMeter<Instruments>(create: (meter: Meter) => Instruments): () => Instruments | undefined {
  let provider: MeterProvider | undefined;
  let instruments: Instruments | undefined;
  return () => {
    const current = metrics.getMeterProvider();
    if (current !== provider) {
      provider = current;
      const meter = current.getMeter(SCOPE);
      instruments = meter === createNoopMeter() ? undefined : create(meter);
    }
    return instruments;
  };
}

export function counter(meter: Meter, { name, unit, description }: MetricDefinition): Counter {
  return meter.createCounter(name, { unit, description });
}

export function histogram(meter: Meter, { name, unit, description }: MetricDefinition, buckets: number[]): Histogram {
  return meter.createHistogram(name, { unit, description, advice: { explicitBucketBoundaries: buckets } });
}

export function gauge(meter: Meter, { name, unit, description }: MetricDefinition, read: ObservableCallback): void {
  meter.createObservableGauge(name, { unit, description }).addCallback(read);
}

export interface Series {
  count: number;
}

/**
 * A counter for the path of every request, where the SDK's own would hash the labels each time. The returned function
 * starts a series at zero; the caller keeps it and adds to its count, which is read on collection.
 */
export function tally(meter: Meter, { name, unit, description }: MetricDefinition): (labels: Attributes) => Series {
  const all: (Series & { readonly labels: Attributes })[] = [];
  meter.createObservableCounter(name, { unit, description }).addCallback((result) => {
    for (const { count, labels } of all) result.observe(count, labels);
  });
  return (labels) => {
    const series = { count: 0, labels };
    all.push(series);
    return series;
  };
}
