import { ProxyTracer, type Tracer, type TracerProvider, trace } from '@opentelemetry/api';
import { SCOPE } from './names.js';

let provider: TracerProvider | undefined;
let tracer: Tracer | undefined;

/** Looked up at each use, since an SDK may be registered late, or replaced. */
export function currentTracer(): Tracer {
  const current = trace.getTracerProvider();
  if (current !== provider || !tracer || tracer instanceof ProxyTracer) {
    provider = current;
    tracer = current.getTracer(SCOPE);
  }
  return tracer;
}

/** The API hands out a proxy only while no SDK is registered. */
export const isTracing = (): boolean => !(currentTracer() instanceof ProxyTracer);
