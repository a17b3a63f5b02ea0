import type { IncomingMessage, RequestOptions } from 'node:http';
import { isIPv6 } from 'node:net';
import type { Attributes } from '@opentelemetry/api';
import type { HttpInstrumentationConfig } from '@opentelemetry/instrumentation-http';
import { REDACTED, redactQuery, redactUrl } from '../headers/redact.js';
import { CONVENTION } from '../telemetry/names.js';
import { nameByRoute } from '../telemetry/route-name.js';

function incomingUrl({ url = '' }: IncomingMessage): Attributes {
  const queryAt = url.indexOf('?') + 1;
  return queryAt ? { [CONVENTION.urlQuery]: redactQuery(url.slice(queryAt)) } : {};
}

function outgoingUrl({ protocol, auth, hostname, host, port, path }: RequestOptions): Attributes {
  const name = hostname || host || 'localhost';
  const authority = `${auth ? `${REDACTED}@` : ''}${isIPv6(name) ? `[${name}]` : name}${port ? `:${port}` : ''}`;
  // A request to a forward proxy has the whole URL as its path.
  const url = path && /^https?:\/\//i.test(path) ? path : `${protocol ?? 'http:'}//${authority}${path ?? ''}`;
  return { [CONVENTION.urlFull]: URL.canParse(url) ? redactUrl(new URL(url)) : REDACTED };
}

/**
 * Left alone, instrumentation-http redacts a few cloud signatures and exports every other query value, and names every
 * server span by its method alone.
 */
export const httpHooks: HttpInstrumentationConfig = {
  startIncomingSpanHook: incomingUrl,
  startOutgoingSpanHook: outgoingUrl,
  applyCustomAttributesOnSpan: nameByRoute,
};
