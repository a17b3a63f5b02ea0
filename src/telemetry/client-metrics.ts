import type { Attributes, Meter } from '@opentelemetry/api';
import type { Destination } from '../policy/destination.js';
import {
  ATTEMPT_CLASSES,
  type AttemptClass,
  STOP_REASONS,
  type StopReason,
  type WaitSource,
} from '../policy/vocabulary.js';
import { methodLabel } from './http-method.js';
import { gauge, histogram, perMeter, type Series, tally } from './instruments.js';
import { LabelCap } from './label-cap.js';
import { CONVENTION, METRIC, type MetricDefinition, OTHER } from './names.js';
import { WeakRoster } from './weak-roster.js';

const MAX_DESTINATIONS = 100;
const MAX_ERROR_TYPES = 100;
const WAIT_BUCKETS = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120];
const DURATION_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10];
const DENIALS = STOP_REASONS.filter((reason) => reason !== 'aborted' && reason !== 'terminal');
const SHADOWED: StopReason[] = ['serving-a-retry', 'route-down', 'budget'];

const sum = (one: number, other: number): number => one + other;

export interface DestinationSource {
  all(): Iterable<Destination>;
}

const sources = new WeakRoster<DestinationSource>();

/** Has the gauges read this client's destinations for as long as it lives. */
export function observeDestinations(source: DestinationSource): void {
  sources.add(source);
}

export interface RequestSample {
  readonly method: string;
  readonly address: string;
  readonly port: number;
  readonly status: number | undefined;
  readonly errorType: string | undefined;
}

interface Counts {
  readonly calls: Record<'success' | StopReason, Series>;
  readonly firsts: Record<AttemptClass, Series>;
  readonly retries: Record<AttemptClass, Series>;
  readonly denied: Partial<Record<StopReason, Series>>;
  readonly wouldDeny: Partial<Record<StopReason, Series>>;
}

const byKey = <Key extends string>(keys: readonly Key[], start: (key: Key) => Series): Record<Key, Series> =>
  Object.fromEntries(keys.map((key) => [key, start(key)])) as Record<Key, Series>;

class ClientMetrics {
  readonly #destinations = new LabelCap(MAX_DESTINATIONS);
  readonly #servers = new LabelCap(MAX_DESTINATIONS);
  readonly #errorTypes = new LabelCap(MAX_ERROR_TYPES);
  readonly #counts = new Map<string, Counts>();
  readonly #calls;
  readonly #attempts;
  readonly #denied;
  readonly #wouldDeny;
  readonly #waits;
  readonly #durations;

  constructor(private readonly meter: Meter) {
    this.#calls = tally(meter, METRIC.calls);
    this.#attempts = tally(meter, METRIC.attempts);
    this.#denied = tally(meter, METRIC.retriesDenied);
    this.#wouldDeny = tally(meter, METRIC.retriesWouldDeny);
    this.#waits = histogram(meter, METRIC.wait, WAIT_BUCKETS);
    this.#durations = histogram(meter, METRIC.attemptDuration, DURATION_BUCKETS);
    this.#gauge(METRIC.budgetTokens, (destination) => destination.budget?.remaining(performance.now()), Math.min);
    this.#gauge(METRIC.quotaRemaining, (destination) => destination.quotaRemaining, Math.min);
    this.#gauge(METRIC.parked, (destination) => destination.parked, sum);
    this.#gauge(METRIC.pacingQueued, ({ gates }) => gates.queued, sum);
    this.#gauge(METRIC.pacingRate, ({ gates }) => gates.tightest('perSecond'), Math.min);
    this.#gauge(METRIC.pacingConcurrency, ({ gates }) => gates.tightest('concurrency'), Math.min);
  }

  call(destination: Destination, outcome: 'success' | StopReason): void {
    this.of(destination).calls[outcome].count++;
  }

  attempt(destination: Destination, retry: boolean, attemptClass: AttemptClass): void {
    this.of(destination)[retry ? 'retries' : 'firsts'][attemptClass].count++;
  }

  /** `shadow` is for a retry that was sent all the same. */
  denied(destination: Destination, reason: StopReason, shadow: boolean): void {
    const series = this.of(destination)[shadow ? 'wouldDeny' : 'denied'][reason];
    if (series) series.count++;
  }

  wait(destination: Destination, source: WaitSource, ms: number): void {
    this.#waits.record(ms / 1000, { destination: this.#destinations.fold(destination.name), source });
  }

  request({ method, address, port, status, errorType }: RequestSample, ms: number): void {
    const known = this.#servers.fold(`${address} ${port}`) !== OTHER;
    const attributes: Attributes = {
      [CONVENTION.method]: methodLabel(method),
      [CONVENTION.serverAddress]: known ? address : OTHER,
      [CONVENTION.serverPort]: known ? port : 0,
    };
    // The status is the server's choice, so it shares the cap on error types.
    if (status !== undefined && this.#errorTypes.fold(String(status)) !== OTHER)
      attributes[CONVENTION.statusCode] = status;
    if (errorType !== undefined) attributes[CONVENTION.errorType] = this.#errorTypes.fold(errorType);
    this.#durations.record(ms / 1000, attributes);
  }

  /** Starts a destination's counters at zero: Prometheus sees no increase in a series whose first sample is the burst. */
  of({ name }: Destination): Counts {
    const destination = this.#destinations.fold(name);
    let counts = this.#counts.get(destination);
    if (counts) return counts;
    const attempts = (retry: boolean): Counts['firsts'] =>
      byKey(ATTEMPT_CLASSES, (attemptClass) => this.#attempts({ destination, retry, class: attemptClass }));
    counts = {
      calls: byKey(['success', ...STOP_REASONS], (outcome) => this.#calls({ destination, outcome })),
      firsts: attempts(false),
      retries: attempts(true),
      denied: byKey(DENIALS, (reason) => this.#denied({ destination, reason })),
      wouldDeny: byKey(SHADOWED, (reason) => this.#wouldDeny({ destination, reason })),
    };
    this.#counts.set(destination, counts);
    return counts;
  }

  /** Several clients may call one destination; `merge` makes one series of them. */
  #gauge(
    definition: MetricDefinition,
    read: (destination: Destination) => number | undefined,
    merge: (one: number, other: number) => number,
  ): void {
    gauge(this.meter, definition, (result) => {
      const values = new Map<string, number>();
      for (const source of sources.live()) {
        for (const destination of source.all()) {
          const value = read(destination);
          if (value === undefined) continue;
          const label = this.#destinations.fold(destination.name);
          const earlier = values.get(label);
          values.set(label, earlier === undefined ? value : merge(earlier, value));
        }
      }
      for (const [destination, value] of values) result.observe(value, { destination });
    });
  }
}

/** Undefined while no SDK is registered. */
export const clientMetrics = perMeter((meter) => new ClientMetrics(meter));
