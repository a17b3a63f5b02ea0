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
import { counter, gauge, histogram, perMeter } from './instruments.js';
import { LabelCap } from './label-cap.js';
import { CONVENTION, METRIC, type MetricDefinition, OTHER } from './names.js';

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

// Held weakly, so that a client that the application drops is collected.
const sources = new Set<WeakRef<DestinationSource>>();
const collected = new FinalizationRegistry<WeakRef<DestinationSource>>((source) => sources.delete(source));

/** Has the gauges read this client's destinations for as long as it lives. */
export function observeDestinations(source: DestinationSource): void {
  const reference = new WeakRef(source);
  sources.add(reference);
  collected.register(source, reference);
}

export interface RequestSample {
  readonly method: string;
  readonly address: string;
  readonly port: number;
  readonly status: number | undefined;
  readonly errorType: string | undefined;
}

class ClientMetrics {
  readonly #destinations = new LabelCap(MAX_DESTINATIONS);
  readonly #servers = new LabelCap(MAX_DESTINATIONS);
  readonly #errorTypes = new LabelCap(MAX_ERROR_TYPES);
  readonly #born = new Set<string>();
  readonly #calls;
  readonly #attempts;
  readonly #denied;
  readonly #wouldDeny;
  readonly #waits;
  readonly #durations;

  constructor(private readonly meter: Meter) {
    this.#calls = counter(meter, METRIC.calls);
    this.#attempts = counter(meter, METRIC.attempts);
    this.#denied = counter(meter, METRIC.retriesDenied);
    this.#wouldDeny = counter(meter, METRIC.retriesWouldDeny);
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
    this.#calls.add(1, { destination: this.label(destination), outcome });
  }

  attempt(destination: Destination, retry: boolean, attemptClass: AttemptClass): void {
    this.#attempts.add(1, { destination: this.label(destination), retry, class: attemptClass });
  }

  denied(destination: Destination, reason: StopReason): void {
    if ((DENIALS as StopReason[]).includes(reason))
      this.#denied.add(1, { destination: this.label(destination), reason });
  }

  wouldDeny(destination: Destination, reason: StopReason): void {
    this.#wouldDeny.add(1, { destination: this.label(destination), reason });
  }

  wait(destination: Destination, source: WaitSource, ms: number): void {
    this.#waits.record(ms / 1000, { destination: this.label(destination), source });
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
  label({ name }: Destination): string {
    const destination = this.#destinations.fold(name);
    if (this.#born.has(destination)) return destination;
    this.#born.add(destination);
    for (const outcome of ['success', ...STOP_REASONS]) this.#calls.add(0, { destination, outcome });
    for (const reason of DENIALS) this.#denied.add(0, { destination, reason });
    for (const reason of SHADOWED) this.#wouldDeny.add(0, { destination, reason });
    for (const attemptClass of ATTEMPT_CLASSES) {
      for (const retry of [false, true]) this.#attempts.add(0, { destination, retry, class: attemptClass });
    }
    return destination;
  }

  /** Several clients may call one destination; `merge` makes one series of them. */
  #gauge(
    definition: MetricDefinition,
    read: (destination: Destination) => number | undefined,
    merge: (one: number, other: number) => number,
  ): void {
    gauge(this.meter, definition, (result) => {
      const values = new Map<string, number>();
      for (const source of sources) {
        for (const destination of source.deref()?.all() ?? []) {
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
