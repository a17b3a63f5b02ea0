import type { Span } from '@opentelemetry/api';
import { methodInName } from './http-method.js';
import { CONVENTION } from './names.js';

/** What Express leaves on a request that it has routed. */
export interface Routed {
  readonly method?: string | undefined;
  readonly baseUrl?: string;
  readonly route?: { readonly path?: unknown };
}

/** Not under a mount point: the route is then only the end of the path, and `baseUrl` is the request's own text. */
export function nameByRoute(span: Span, { method = '', baseUrl, route }: Routed): void {
  const path = route?.path;
  if (baseUrl || !path || typeof path !== 'string') return;
  span.updateName(`${methodInName(method)} ${path}`).setAttribute(CONVENTION.route, path);
}
