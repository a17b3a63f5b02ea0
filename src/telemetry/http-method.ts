import type { Attributes } from '@opentelemetry/api';
import { CONVENTION } from './names.js';

const KNOWN = new Set(
  (
    process.env.OTEL_INSTRUMENTATION_HTTP_KNOWN_METHODS || 'GET,HEAD,POST,PUT,DELETE,CONNECT,OPTIONS,TRACE,PATCH,QUERY'
  ).split(/\s*,\s*/),
);

// The conventions fold unknown methods, since a caller could otherwise mint span names and label values.
export const methodInName = (method: string): string => (KNOWN.has(method) ? method : 'HTTP');
export const methodLabel = (method: string): string => (KNOWN.has(method) ? method : '_OTHER');

export function setMethod(attributes: Attributes, method: string): void {
  attributes[CONVENTION.method] = methodLabel(method);
  if (!KNOWN.has(method)) attributes[CONVENTION.methodOriginal] = method;
}
