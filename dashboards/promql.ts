import type { MetricDefinition } from '../src/telemetry/names.js';

/** Label matchers that the compiler holds to the metric's own labels. */
export type Matchers<Metric extends MetricDefinition> = {
  readonly [Label in Metric['labels'][number]]?: string | readonly string[];
};

/** The series name, which is the same through the Collector, Prometheus's OTLP receiver and a direct scrape. */
export function seriesName({ name, kind }: MetricDefinition): string {
  return name.replaceAll('.', '_') + (kind === 'counter' ? '_total' : '');
}

/** Selects a metric's series within the dashboard's chosen services and destinations. */
export function select<Metric extends MetricDefinition>(
  metric: Metric,
  matchers: Matchers<Metric> = {},
  suffix: '' | '_sum' | '_bucket' = '',
): string {
  const chosen = metric.labels.includes('destination') ? ['destination=~"$destination"'] : [];
  const given = Object.entries<string | readonly string[] | undefined>(matchers).map(([label, value]) =>
    Array.isArray(value) ? `${label}=~"${value.join('|')}"` : `${label}="${value}"`,
  );
  return `${seriesName(metric)}${suffix}{${['job=~"$service"', ...chosen, ...given].join(', ')}}`;
}

/** Per second, summed over replicas and every label that is not in `by`. */
export function rate(by: readonly string[], selector: string): string {
  return `sum by (${by.join(', ')}) (rate(${selector}[$__rate_interval]))`;
}

/** A rate with its idle series hidden: counters are born at zero for every reason, and would fill the legend. */
export function breakdown(by: readonly string[], selector: string): string {
  return `${rate(by, selector)} > 0`;
}

/** Zero, not a gap, while the part has no series yet; a gap while the whole is idle. */
export function share(by: readonly string[], part: string, whole: string): string {
  return `(${rate(by, part)} or 0 * ${rate(by, whole)}) / (${rate(by, whole)} > 0)`;
}

export function p95(by: readonly string[], histogram: MetricDefinition): string {
  return `histogram_quantile(0.95, ${rate([...by, 'le'], select(histogram, {}, '_bucket'))})`;
}
