// Every span, attribute, metric and label name. The dashboards and docs/telemetry.md are held to this file.

export const SCOPE = 'stormbrake';

export const ATTRIBUTE = {
  // The call span
  destination: 'stormbrake.destination',
  priority: 'stormbrake.priority',
  attempts: 'stormbrake.attempts',
  retried: 'stormbrake.retried',
  waitMs: 'stormbrake.wait_ms',
  stopReason: 'stormbrake.stop_reason',
  // An attempt's span
  attempt: 'stormbrake.attempt',
  class: 'stormbrake.class',
  decision: 'stormbrake.decision',
  delayMs: 'stormbrake.delay_ms',
  delaySource: 'stormbrake.delay_source',
  retryAfterSource: 'stormbrake.retry_after.source',
  retryAfterMs: 'stormbrake.retry_after.ms',
  budgetSpent: 'stormbrake.budget.spent',
  budgetRemaining: 'stormbrake.budget.remaining',
  deadlineSpentMs: 'stormbrake.deadline.spent_ms',
  probe: 'stormbrake.probe',
  wouldStop: 'stormbrake.would_stop',
  // A wait's span
  pacingCause: 'stormbrake.pacing.cause',
  // The server's span, which also has `attempt` and `priority`
  caller: 'stormbrake.caller',
  admission: 'stormbrake.admission',
  refusalReason: 'stormbrake.refusal_reason',
  retryRatio: 'stormbrake.retry_ratio',
  retrySource: 'stormbrake.retry_source',
  queueMs: 'stormbrake.queue_ms',
  doNotRetry: 'stormbrake.do_not_retry',
  idempotency: 'stormbrake.idempotency',
} as const;

/** The HTTP semantic conventions that we write. */
export const CONVENTION = {
  method: 'http.request.method',
  methodOriginal: 'http.request.method_original',
  resendCount: 'http.request.resend_count',
  statusCode: 'http.response.status_code',
  route: 'http.route',
  serverAddress: 'server.address',
  serverPort: 'server.port',
  urlFull: 'url.full',
  urlPath: 'url.path',
  urlQuery: 'url.query',
  urlScheme: 'url.scheme',
  protocolVersion: 'network.protocol.version',
  errorType: 'error.type',
} as const;

export const callSpanName = (method: string): string => `call ${method}`;
export const waitSpanName = (source: string): string => `wait ${source}`;

/** The label value that stands for every value past a label's cap. */
export const OTHER = 'other';

export interface MetricDefinition {
  readonly name: string;
  readonly kind: 'counter' | 'gauge' | 'histogram';
  /** Counts have a unit in braces and other names end in their unit, so every Prometheus route gives one name. */
  readonly unit: string;
  readonly labels: readonly string[];
  readonly description: string;
}

export const METRIC = {
  calls: {
    name: 'stormbrake.client.calls',
    kind: 'counter',
    unit: '{call}',
    labels: ['destination', 'outcome'],
    description: 'Calls that have settled, by success or stop reason.',
  },
  attempts: {
    name: 'stormbrake.client.attempts',
    kind: 'counter',
    unit: '{attempt}',
    labels: ['destination', 'retry', 'class'],
    description: 'Attempts that have ended.',
  },
  retriesDenied: {
    name: 'stormbrake.client.retries_denied',
    kind: 'counter',
    unit: '{retry}',
    labels: ['destination', 'reason'],
    description: 'Retries of a retryable failure that were not sent.',
  },
  retriesWouldDeny: {
    name: 'stormbrake.client.retries_would_deny',
    kind: 'counter',
    unit: '{retry}',
    labels: ['destination', 'reason'],
    description: 'Retries sent in shadow mode that enforce mode would have denied or parked.',
  },
  budgetTokens: {
    name: 'stormbrake.client.budget.tokens',
    kind: 'gauge',
    unit: '{token}',
    labels: ['destination'],
    description: 'Retries that the budget can still pay for.',
  },
  parked: {
    name: 'stormbrake.client.parked',
    kind: 'gauge',
    unit: '{call}',
    labels: ['destination'],
    description: 'Calls waiting for a route to recover.',
  },
  quotaRemaining: {
    name: 'stormbrake.client.quota.remaining',
    kind: 'gauge',
    unit: '{request}',
    labels: ['destination'],
    description: 'The quota left, as the provider last reported it.',
  },
  pacingQueued: {
    name: 'stormbrake.client.pacing.queued',
    kind: 'gauge',
    unit: '{call}',
    labels: ['destination'],
    description: 'Calls waiting for their turn under a limit.',
  },
  pacingRate: {
    name: 'stormbrake.client.pacing.learned_rate',
    kind: 'gauge',
    unit: '{request}',
    labels: ['destination'],
    description: 'Requests a second that the provider was serving this process when it began to refuse.',
  },
  pacingConcurrency: {
    name: 'stormbrake.client.pacing.learned_concurrency',
    kind: 'gauge',
    unit: '{request}',
    labels: ['destination'],
    description: 'Requests at once that the provider serves this process, if that is what it limits.',
  },
  wait: {
    name: 'stormbrake.client.wait.seconds',
    kind: 'histogram',
    unit: 's',
    labels: ['destination', 'source'],
    description: 'Waits before an attempt, by who chose them.',
  },
  requests: {
    name: 'stormbrake.server.requests',
    kind: 'counter',
    unit: '{request}',
    labels: ['caller', 'retry', 'admission', 'reason'],
    description: 'Requests that arrived, each counted once, by what was decided.',
  },
  retryRatio: {
    name: 'stormbrake.server.retry.ratio',
    kind: 'gauge',
    unit: '1',
    labels: [],
    description: 'Retries as a share of arrivals in the last 10 seconds: the number that shedding reads.',
  },
  retryThreshold: {
    name: 'stormbrake.server.retry.threshold.ratio',
    kind: 'gauge',
    unit: '1',
    labels: [],
    description: 'The retry ratio above which a service in distress sheds retries.',
  },
  queue: {
    name: 'stormbrake.server.queue.seconds',
    kind: 'histogram',
    unit: 's',
    labels: [],
    description: 'Time that requests were held before their handler or their refusal.',
  },
  admissionLimit: {
    name: 'stormbrake.server.admission.limit',
    kind: 'gauge',
    unit: '{request}',
    labels: ['group'],
    description: 'The in-flight limit, while one is being applied.',
  },
  doNotRetry: {
    name: 'stormbrake.server.do_not_retry',
    kind: 'counter',
    unit: '{response}',
    labels: [],
    description: 'Failed answers marked "do not retry" because an outbound call had already given up.',
  },
  idempotency: {
    name: 'stormbrake.server.idempotency',
    kind: 'counter',
    unit: '{request}',
    labels: ['result'],
    description: 'Writes that idempotency() judged, by what became of them.',
  },
  storeFallbacks: {
    name: 'stormbrake.store.fallbacks',
    kind: 'counter',
    unit: '{operation}',
    labels: ['use'],
    description: 'Operations that the store failed, or did not answer in time.',
  },
  attemptDuration: {
    name: 'http.client.request.duration',
    kind: 'histogram',
    unit: 's',
    labels: [
      CONVENTION.method,
      CONVENTION.serverAddress,
      CONVENTION.serverPort,
      CONVENTION.statusCode,
      CONVENTION.errorType,
    ],
    description: 'Duration of HTTP client requests.',
  },
} as const satisfies Record<string, MetricDefinition>;
