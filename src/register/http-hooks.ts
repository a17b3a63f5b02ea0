import type { ClientRequest, IncomingMessage, RequestOptions } from 'node:http';
import { isIPv6 } from 'node:net';
import type { Attributes, Span } from '@opentelemetry/api';
import type { HttpInstrumentationConfig } from '@opentelemetry/instrumentation-http';
import { REDACTED, redactQuery, redactUrl } from '../headers/redact.js';
import { methodInName } from '../telemetry/http-method.js';
import { CONVENTION } from '../telemetry/names.js';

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

type Routed = { readonly baseUrl?: string; readonly route?: { readonly path?: unknown } };

/** Express leaves its route on the request. Under a mount point that is only the end of the path, and would mislead. */
function nameByRoute(span: Span, request: (ClientRequest | IncomingMessage) & Routed): void {
  const route = request.route?.path;
  if (request.baseUrl || typeof route !== 'string') return;
  span.updateName(`${methodInName(request.method ?? '')} ${route}`).setAttribute(CONVENTION.route, route);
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
