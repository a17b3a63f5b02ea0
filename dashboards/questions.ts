// What the dashboard asks, in the order in which someone on call needs the answers.
import { ATTEMPT_CLASSES, STOP_REASONS, type StopReason } from '../src/policy/vocabulary.js';
import { ATTRIBUTE, METRIC, type MetricDefinition, waitSpanName } from '../src/telemetry/names.js';
import type { Search } from './jaeger-search.js';
import { breakdown, p95, rate, select, share } from './promql.js';

export interface Chart {
  readonly title: string;
  readonly description: string;
  /** A Grafana unit id. */
  readonly unit: 'percentunit' | 'reqps' | 's' | 'short';
  /** Legend format to PromQL. */
  readonly queries: Readonly<Record<string, string>>;
  /** The Jaeger search that a click on a series opens. */
  readonly traces: Search;
}

export interface Question {
  readonly title: string;
  readonly charts: readonly Chart[];
}

const { calls, attempts, retriesDenied, requests } = METRIC;

const HARMLESS: readonly StopReason[] = ['terminal', 'aborted'];
const failedCalls = select(calls, { outcome: STOP_REASONS.filter((reason) => !HARMLESS.includes(reason)) });
const firstArrivals = select(requests, { retry: 'false' });
const retriesSent = select(attempts, { retry: 'true' });
const refused = select(requests, { admission: 'refused' });

const BY_HOP = ['job', 'destination'];
const HOP = '{{job}} → {{destination}}';
const BY_CALLER = ['job', 'caller'];
const CALLER = '{{caller}} → {{job}}';
const BY_REPLICA = ['job', 'instance'];
const REPLICA = '{{job}} {{instance}}';

const summed = (metric: MetricDefinition): string => `sum by (job, destination) (${select(metric)})`;

const toDestination = { [ATTRIBUTE.destination]: '{{destination}}' };
const onReplica = { 'service.instance.id': '{{instance}}' };
const waiting = { operation: waitSpanName('{{source}}') };
const retriedCall = { ...toDestination, [ATTRIBUTE.retried]: 'true' };
const servedRetry = { [ATTRIBUTE.attempt]: '2' };
const refusal = { [ATTRIBUTE.admission]: 'refused' };
const withReason = { [ATTRIBUTE.refusalReason]: '{{reason}}' };
const overload = { [ATTRIBUTE.refusalReason]: 'overload' };

export const QUESTIONS: readonly Question[] = [
  {
    title: 'Are users hurt?',
    charts: [
      {
        title: 'Calls that fail',
        description: 'Share of calls that gave up. Terminal answers, such as a 404, and aborted calls are left out.',
        unit: 'percentunit',
        queries: { [HOP]: share(BY_HOP, failedCalls, select(calls)) },
        traces: toDestination,
      },
      {
        title: 'First attempts refused',
        description: 'Share of new work that a service turned away, by quota or by shedding.',
        unit: 'percentunit',
        queries: {
          '{{job}}': share(['job'], select(requests, { retry: 'false', admission: 'refused' }), firstArrivals),
        },
        traces: refusal,
      },
    ],
  },
  {
    title: 'How much is load amplified?',
    charts: [
      {
        title: 'Amplification by destination',
        description: 'Attempts sent for each first attempt. 1 means no retries.',
        unit: 'short',
        queries: { [HOP]: share(BY_HOP, select(attempts), select(attempts, { retry: 'false' })) },
        traces: retriedCall,
      },
      {
        title: 'Amplification by caller',
        description: 'Requests received for each first attempt, including callers that do not use stormbrake.',
        unit: 'short',
        queries: { [CALLER]: share(BY_CALLER, select(requests), firstArrivals) },
        traces: servedRetry,
      },
    ],
  },
  {
    title: 'Is the retry budget holding?',
    charts: [
      {
        title: 'Retries sent and denied',
        description: 'In an outage, few are sent and many are denied.',
        unit: 'reqps',
        queries: {
          [`sent: ${HOP}`]: rate(BY_HOP, retriesSent),
          [`denied: ${HOP}`]: rate(BY_HOP, select(retriesDenied)),
        },
        traces: retriedCall,
      },
      {
        title: 'Retries denied, by reason',
        description: 'Sustained denials for budget or route-down are a breach.',
        unit: 'reqps',
        queries: { [`{{reason}}: ${HOP}`]: breakdown([...BY_HOP, 'reason'], select(retriesDenied)) },
        traces: { ...toDestination, [ATTRIBUTE.stopReason]: '{{reason}}' },
      },
      {
        title: 'Budget left',
        description: 'Retries that the poorest replica can still pay for.',
        unit: 'short',
        queries: { [HOP]: `min by (job, destination) (${select(METRIC.budgetTokens)})` },
        traces: retriedCall,
      },
      {
        title: 'Calls parked',
        description: 'Calls whose retry waits, behind one probe at a time, for a route to recover.',
        unit: 'short',
        queries: { [HOP]: `sum by (job, destination) (${select(METRIC.parked)})` },
        traces: { operation: waitSpanName('recovery') },
      },
    ],
  },
  {
    title: 'Is the retry ratio over its threshold, and who is retrying?',
    charts: [
      {
        title: 'Retry ratio and threshold',
        description: 'The highest ratio among replicas. Above the threshold, a replica in distress sheds retries.',
        unit: 'percentunit',
        queries: {
          '{{job}}': `max by (job) (${select(METRIC.retryRatio)})`,
          '{{job}} threshold': `min by (job) (${select(METRIC.retryThreshold)})`,
        },
        traces: servedRetry,
      },
      {
        title: 'Retries received, by caller',
        description: 'Counted on arrival, before shedding.',
        unit: 'reqps',
        queries: { [CALLER]: breakdown(BY_CALLER, select(requests, { retry: 'true' })) },
        traces: { ...servedRetry, [ATTRIBUTE.caller]: '{{caller}}' },
      },
    ],
  },
  {
    title: 'Why?',
    charts: [
      {
        title: 'Failed attempts, by class',
        description: 'What went wrong, as the client classified it.',
        unit: 'reqps',
        queries: {
          [`{{class}}: ${HOP}`]: breakdown(
            [...BY_HOP, 'class'],
            select(attempts, { class: ATTEMPT_CLASSES.filter((name) => name !== 'success') }),
          ),
        },
        traces: { [ATTRIBUTE.class]: '{{class}}' },
      },
      {
        title: 'Why calls stopped',
        description: 'A hop that stops with server-said-no is passing on a failure from further down.',
        unit: 'reqps',
        queries: {
          [`{{outcome}}: ${HOP}`]: breakdown([...BY_HOP, 'outcome'], select(calls, { outcome: STOP_REASONS })),
        },
        traces: { ...toDestination, [ATTRIBUTE.stopReason]: '{{outcome}}' },
      },
      {
        title: 'Answers marked "do not retry"',
        description: 'These services failed because a call of theirs gave up. The fault lies below them.',
        unit: 'reqps',
        queries: { '{{job}}': rate(['job'], select(METRIC.doNotRetry)) },
        traces: { [ATTRIBUTE.doNotRetry]: 'true' },
      },
    ],
  },
  {
    title: 'Who chose the waits?',
    charts: [
      {
        title: 'Calls waiting, by source',
        description: 'Seconds waited per second: our backoff, the server’s hint, pacing, or a parked route’s recovery.',
        unit: 'short',
        queries: { [`{{source}}: ${HOP}`]: rate([...BY_HOP, 'source'], select(METRIC.wait, {}, '_sum')) },
        traces: waiting,
      },
      {
        title: 'Wait, 95th percentile',
        description: 'The length of one wait before an attempt.',
        unit: 's',
        queries: { [`{{source}}: ${HOP}`]: p95([...BY_HOP, 'source'], METRIC.wait) },
        traces: waiting,
      },
    ],
  },
  {
    title: 'What is refused, and why?',
    charts: [
      {
        title: 'Requests refused',
        description: 'Answered without running the handler.',
        unit: 'reqps',
        queries: { '{{reason}}: {{job}}': breakdown(['job', 'reason'], refused) },
        traces: { ...refusal, ...withReason },
      },
      {
        title: 'Time queued, 95th percentile',
        description: 'How long admission held requests before their handler or their refusal.',
        unit: 's',
        queries: { '{{job}}': p95(['job'], METRIC.queue) },
        traces: overload,
      },
      {
        title: 'In-flight limit',
        description: 'The lowest limit among replicas. Empty while no service needs one.',
        unit: 'short',
        queries: { '{{job}} {{group}}': `min by (job, group) (${select(METRIC.admissionLimit)})` },
        traces: overload,
      },
    ],
  },
  {
    title: 'What would shadow mode refuse?',
    charts: [
      {
        title: 'Requests that would be refused',
        description: 'Served, because the limiter is in shadow mode.',
        unit: 'reqps',
        queries: {
          '{{reason}}: {{job}}': breakdown(['job', 'reason'], select(requests, { admission: 'would-refuse' })),
        },
        traces: { [ATTRIBUTE.admission]: 'would-refuse', ...withReason },
      },
      {
        title: 'Retries that would be denied',
        description: 'Sent, because the client is in shadow mode.',
        unit: 'reqps',
        queries: { [`{{reason}}: ${HOP}`]: breakdown([...BY_HOP, 'reason'], select(METRIC.retriesWouldDeny)) },
        traces: { [ATTRIBUTE.wouldStop]: '{{reason}}' },
      },
    ],
  },
  {
    title: 'Do retries succeed, and is there quota left?',
    charts: [
      {
        title: 'Retries that succeed',
        description: 'Near zero, retries only add load.',
        unit: 'percentunit',
        queries: { [HOP]: share(BY_HOP, select(attempts, { retry: 'true', class: 'success' }), retriesSent) },
        traces: { ...servedRetry, [ATTRIBUTE.class]: 'success' },
      },
      {
        title: 'Quota left',
        description: 'The least that any replica was last told. Empty for a provider that does not say.',
        unit: 'short',
        queries: { [HOP]: `min by (job, destination) (${select(METRIC.quotaRemaining)})` },
        traces: { [ATTRIBUTE.class]: 'throttled' },
      },
    ],
  },
  {
    title: 'Which limits hold us back?',
    charts: [
      {
        title: 'Calls waiting their turn',
        description: 'A queue that never empties means that the quota is too small for the work.',
        unit: 'short',
        queries: { [HOP]: summed(METRIC.pacingQueued) },
        traces: { operation: waitSpanName('pacing') },
      },
      {
        title: 'Limits learned from refusals',
        description:
          'What the provider serves before it refuses, summed over replicas: the evidence for asking for more.',
        unit: 'short',
        queries: {
          [`a second: ${HOP}`]: summed(METRIC.pacingRate),
          [`at once: ${HOP}`]: summed(METRIC.pacingConcurrency),
        },
        traces: { [ATTRIBUTE.pacingCause]: 'learned' },
      },
    ],
  },
  {
    title: 'Is the store answering, and do writes run once?',
    charts: [
      {
        title: 'Operations that the store failed',
        description: 'Quotas, budgets and rates are then held by each process alone, and keyed writes are refused.',
        unit: 'reqps',
        queries: { '{{use}}: {{job}}': breakdown(['job', 'use'], select(METRIC.storeFallbacks)) },
        traces: { [ATTRIBUTE.idempotency]: 'store-failed' },
      },
      {
        title: 'Keyed writes',
        description: '"replayed" and "running" are duplicates that were stopped. "unknown" needs a person to look.',
        unit: 'reqps',
        queries: { '{{result}}: {{job}}': breakdown(['job', 'result'], select(METRIC.idempotency)) },
        traces: { [ATTRIBUTE.idempotency]: '{{result}}' },
      },
    ],
  },
  {
    title: 'Which replica is worst?',
    charts: [
      {
        title: 'Worst replica: calls that fail',
        description:
          'For each service, the replica with the highest share. One far above its service is itself at fault.',
        unit: 'percentunit',
        queries: { [REPLICA]: `topk by (job) (1, ${share(BY_REPLICA, failedCalls, select(calls))} > 0)` },
        traces: onReplica,
      },
      {
        title: 'Worst replica: requests refused',
        description: 'For each service, the replica with the highest share.',
        unit: 'percentunit',
        queries: { [REPLICA]: `topk by (job) (1, ${share(BY_REPLICA, refused, select(requests))} > 0)` },
        traces: { ...onReplica, ...refusal },
      },
      {
        title: 'Worst replica: retry ratio',
        description: 'For each service, the replica with the highest ratio.',
        unit: 'percentunit',
        queries: { [REPLICA]: `topk by (job) (1, max by (job, instance) (${select(METRIC.retryRatio)}) > 0)` },
        traces: { ...onReplica, ...servedRetry },
      },
    ],
  },
];
