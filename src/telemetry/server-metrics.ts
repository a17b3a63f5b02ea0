import type { Attributes, Counter, Histogram, Meter, ObservableResult } from '@opentelemetry/api';
import { type Admission, REFUSAL_REASONS, type RefusalReason } from '../policy/vocabulary.js';
import { counter, gauge, histogram, perMeter, type Series, tally } from './instruments.js';
import { LabelCap } from './label-cap.js';
import { METRIC, OTHER } from './names.js';
import { WeakRoster } from './weak-roster.js';

/** The `caller` of a request that gave no name, and the `reason` of an admitted one. */
const UNNAMED = 'unknown';
const NO_REASON = 'none';

const MAX_CALLERS = 64;
const QUEUE_BUCKETS = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

const VERDICTS = [
  { admission: 'admitted', reason: NO_REASON },
  ...REFUSAL_REASONS.flatMap((reason) => [
    { admission: 'refused', reason },
    { admission: 'would-refuse', reason },
  ]),
];

/** What a guard shows when metrics are collected. */
export interface GuardReadings {
  readonly retryThreshold: number;
  retryRatio(): number;
  /** The in-flight limits being applied, by group. */
  limits(): Iterable<readonly [group: string, limit: number]>;
}

const guards = new WeakRoster<GuardReadings>();

/** The ratio has no labels, so a process with several guards shows the one that sees the most retries. */
function observeWorst(result: ObservableResult, read: (guard: GuardReadings) => number): void {
  const worst = guards
    .live()
    .sort((one, other) => one.retryRatio() - other.retryRatio())
    .at(-1);
  if (worst) result.observe(read(worst));
}

class ServerMetrics {
  readonly queue: Histogram;
  readonly doNotRetry: Counter;
  readonly #callers = new LabelCap(MAX_CALLERS);
  readonly #startSeries: (labels: Attributes) => Series;
  readonly #requests = new Map<string, Series[]>();

  constructor(meter: Meter) {
    this.queue = histogram(meter, METRIC.queue, QUEUE_BUCKETS);
    this.doNotRetry = counter(meter, METRIC.doNotRetry);
    this.doNotRetry.add(0);

    this.#startSeries = tally(meter, METRIC.requests);
    this.#seriesOf(UNNAMED);
    this.#seriesOf(OTHER);

    gauge(meter, METRIC.retryRatio, (result) => observeWorst(result, (guard) => guard.retryRatio()));
    gauge(meter, METRIC.retryThreshold, (result) => observeWorst(result, (guard) => guard.retryThreshold));
    const groups = new LabelCap(MAX_CALLERS);
    gauge(meter, METRIC.admissionLimit, (result) => {
      for (const guard of guards.live()) {
        for (const [group, limit] of guard.limits()) result.observe(limit, { group: groups.fold(group) });
      }
    });
  }

  countRequest(caller: string | undefined, retry: boolean, admission: Admission, reason?: RefusalReason): void {
    const verdict = VERDICTS.findIndex((row) => row.admission === admission && row.reason === (reason ?? NO_REASON));
    const series = this.#seriesOf(caller ? this.#callers.fold(caller) : UNNAMED)[verdict * 2 + Number(retry)];
    if (series) series.count++;
  }

  /** All of a caller's series are born together, at zero, so that `increase()` sees its first refusal. */
  #seriesOf(caller: string): Series[] {
    let series = this.#requests.get(caller);
    if (!series) {
      series = VERDICTS.flatMap((verdict) =>
        [false, true].map((retry) => this.#startSeries({ caller, retry, ...verdict })),
      );
      this.#requests.set(caller, series);
    }
    return series;
  }
}

/** Undefined while no SDK is registered. Middleware calls it when constructed, so that series exist before traffic. */
export const serverMetrics = perMeter((meter) => new ServerMetrics(meter));

export function reportGuard(guard: GuardReadings): void {
  guards.add(guard);
  serverMetrics();
}
