import { REDACTED } from '../../headers/redact.js';
import { WAIT_SOURCES } from '../../policy/vocabulary.js';
import { waitSpanName } from '../../telemetry/names.js';
import type { Marks, Span } from '../span.js';
import type { Attributes, Scalar } from './attributes.js';
import type { RawSpan } from './formats.js';
import { outcomeOf } from './outcome.js';

/** Makes a name safe to print, and returns one copy of it however often it is seen. */
export type Intern = (name: string) => string;

// Not `new URL`: it is slow for millions of spans, and instrumentations record URLs that it refuses.
const URL_PARTS = /^(\w+):\/\/(?:[^/?#]*@)?([^/?#]*)([^#]*)/;
const PREFIX = /^\/[a-z_-]{1,32}(?![^/?])/i;
const WAITS = new Map(WAIT_SOURCES.map((source) => [waitSpanName(source), source]));
const KINDS = ['client', 'server', 'consumer'] as const;
/** OpenTelemetry's record of a sampling threshold; 0 keeps everything. */
const THRESHOLD = /(?:^|,)\s*ot=(?:[^,]*;)?th:0*[1-9a-f]/;

const countOf = (value: Scalar | undefined): number => (Number(value) > 0 ? Math.min(Number(value), 1e9) | 0 : 0);

/** FNV-1a, cut to a small integer, which V8 stores without allocating. It is only compared within one handler. */
function hash(text: string): number {
  let value = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) value = Math.imul(value ^ text.charCodeAt(at), 0x01000193);
  return value >> 1;
}

function addressOf({ host, port, authority, ip }: Attributes, url: RegExpExecArray | null): string | undefined {
  const name = host ?? authority ?? ip;
  const address = url?.[2] || (name === undefined ? undefined : String(name));
  if (address === undefined) return undefined;
  const whole = port === undefined || /^([^:]*|\[.*\]):\d+$/.test(address) ? address : `${address}:${port}`;
  return whole.replace(/:(80|443)$/, '').toLowerCase();
}

function sampledBy({ traceState, sampler, samplerParameter }: Attributes): string | undefined {
  if (traceState && THRESHOLD.test(String(traceState))) return 'a sampling threshold in tracestate';
  if (sampler === undefined || (/^(const|probabilistic)$/.test(String(sampler)) && Number(samplerParameter) === 1)) {
    return undefined;
  }
  return `the sampler "${sampler}"`;
}

function marksOf({ name, kind, attributes }: RawSpan, intern: Intern): Marks | undefined {
  const { attempts, stopReason, delaySource, delayMs, caller, resendCount, retryAfter } = attributes;
  const waitSource = kind === 'client' ? WAIT_SOURCES.find((source) => source === delaySource) : WAITS.get(name);
  const sampler = sampledBy(attributes);
  if ((attempts ?? stopReason ?? waitSource ?? caller ?? resendCount ?? retryAfter ?? sampler) === undefined) {
    return undefined;
  }
  const marks: Marks = {};
  if (attempts !== undefined) marks.attempts = countOf(attempts);
  if (stopReason !== undefined) marks.stopReason = intern(String(stopReason));
  if (waitSource) marks.waitSource = waitSource;
  if (delayMs !== undefined) marks.delayMs = countOf(delayMs);
  if (caller !== undefined) marks.caller = intern(String(caller));
  if (resendCount !== undefined) marks.resendCount = countOf(resendCount);
  // Jaeger writes an array as its JSON text.
  const seconds = retryAfter === undefined ? undefined : /^(?:\[")?(\d+)(?:"\])?$/.exec(String(retryAfter))?.[1];
  if (seconds) marks.retryAfterMs = countOf(seconds) * 1000;
  if (sampler) marks.sampledBy = intern(sampler);
  return marks;
}

/** Keeps what the analysis needs. No URL is kept, so no secret in one can reach a report. */
export function condense(raw: RawSpan, intern: Intern): Span {
  const { attributes } = raw;
  const { method, query, statement = '', bodySize = '' } = attributes;
  const kind = KINDS.find((known) => known === raw.kind) ?? 'internal';
  const remote = kind === 'client' || kind === 'server';
  const url = remote && attributes.url !== undefined ? URL_PARTS.exec(String(attributes.url)) : null;
  const path = url?.[3] ?? `${attributes.path ?? attributes.url ?? ''}${query === undefined ? '' : `?${query}`}`;
  const address = kind === 'client' ? addressOf(attributes, url) : undefined;
  const peer = attributes.peer ?? (address === undefined ? attributes.system : undefined);
  const status = countOf(attributes.status);
  return {
    id: raw.id,
    parentId: raw.parentId,
    service: raw.service === undefined ? '' : intern(raw.service),
    kind,
    startMs: raw.startMs,
    endMs: Number.isFinite(raw.endMs) ? Math.max(raw.endMs, raw.startMs) : raw.startMs,
    outcome: outcomeOf(raw, status),
    status,
    address: address && intern(address),
    peer: kind === 'client' && peer !== undefined ? intern(String(peer)) : undefined,
    prefix: kind === 'client' ? intern(PREFIX.exec(path)?.[0] ?? '') : '',
    request: remote ? hash(`${method ?? ''} ${path || raw.name} ${statement} ${bodySize}`) : 0,
    opaque: (method !== 'GET' && method !== 'HEAD') || path === '' || path.includes(REDACTED),
    attempt: countOf(attributes.attempt),
    marks: marksOf(raw, intern),
    child: undefined,
    sibling: undefined,
  };
}
