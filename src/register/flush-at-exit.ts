import { setTimeout as sleep } from 'node:timers/promises';
import { diag, metrics, type ProxyTracerProvider, trace } from '@opentelemetry/api';
import type { NodeSDK } from '@opentelemetry/sdk-node';

/** The longest that an unreachable collector can delay death by a signal. */
const FLUSH_LIMIT_MS = 2_000;

const report = (error: unknown): void => diag.warn('stormbrake/register could not flush telemetry', error);

/** NodeSDK can only shut down, which would lose the spans of the requests that the app is still finishing. */
function flush(): void {
  const providers = [(trace.getTracerProvider() as ProxyTracerProvider).getDelegate(), metrics.getMeterProvider()];
  for (const provider of providers as { forceFlush?: () => Promise<void> }[]) provider.forceFlush?.().catch(report);
}

/** Calls `listener` once, before the app's listeners and hidden from them: some count listeners to decide who exits. */
function listenFirst(signal: NodeJS.Signals, listener: () => void): void {
  process.prependOnceListener(signal, listener);
  process.on('newListener', (event, added) => {
    if (event !== signal || added === listener) return;
    queueMicrotask(() => {
      if (process.listeners(signal).indexOf(listener) < 1) return;
      process.off(signal, listener).prependOnceListener(signal, listener);
    });
  });
}

/** Exports what is buffered as the process ends. Whether it ends, and with what status, stays the app's choice. */
export function flushAtExit(sdk: NodeSDK): void {
  let stopping: Promise<void> | undefined;
  const stop = (): Promise<void> => {
    stopping ??= sdk.shutdown().catch(report);
    return stopping;
  };
  process.once('beforeExit', stop);

  for (const signal of ['SIGTERM', 'SIGINT'] as const) {
    listenFirst(signal, async () => {
      if (process.listenerCount(signal) > 0) return flush();
      // Listening took away the default action, so the signal is raised again.
      await Promise.race([stop(), sleep(FLUSH_LIMIT_MS)]);
      process.kill(process.pid, signal);
    });
  }
}
