import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Chain } from './chain.js';
import { causeFault, type FaultWindow } from './fault.js';
import { driveLoad, type Visit } from './load.js';
import type { Span } from './otlp.js';
import { perVariant, type Role, VARIANTS, type Variant } from './topology.js';

export interface Plan {
  readonly perSecond: number;
  readonly beforeMs: number;
  readonly outageMs: number;
  readonly afterMs: number;
}

export interface Run {
  readonly variant: Variant;
  readonly startMs: number;
  readonly outage: FaultWindow;
  readonly visits: readonly Visit[];
  readonly spans: readonly Span[];
  readonly exportFailure: string | undefined;
}

export interface Observer {
  onLoadStart(): void;
  onVisit(variant: Variant, visit: Visit): void;
}

/** Puts both chains through the same load and the same outage at the same time, and leaves nothing running. */
export async function compare(plan: Plan, observer: Observer, stopping: AbortSignal): Promise<Record<Variant, Run>> {
  const chains = perVariant((variant) => new Chain(variant));
  const finished = new AbortController();
  const signal = AbortSignal.any([stopping, finished.signal, chains.stock.crashed, chains.stormbrake.crashed]);
  setMaxListeners(0, signal);
  const stop = (): Promise<unknown> => Promise.all(VARIANTS.map((variant) => chains[variant].stop()));
  signal.addEventListener('abort', stop);

  let observed: Record<Variant, Pick<Run, 'startMs' | 'outage' | 'visits'>>;
  try {
    const urls = await forBoth((variant) => chains[variant].start());
    // Unmeasured, so that compiling and connecting are charged to neither side.
    await forBoth((variant) =>
      driveLoad(urls[variant].web, { perSecond: 10, durationMs: 1_000, signal, onVisit() {} }),
    );
    observer.onLoadStart();
    observed = await forBoth((variant) =>
      breakUnderLoad(urls[variant], plan, signal, (visit) => observer.onVisit(variant, visit)),
    );
  } catch (error) {
    throw signal.reason ?? error;
  } finally {
    finished.abort();
    await stop();
  }
  return perVariant((variant) => {
    const { recording, exportFailure } = chains[variant];
    return { variant, ...observed[variant], spans: recording.spans(), exportFailure };
  });
}

async function breakUnderLoad(
  urls: Record<Role, string>,
  { perSecond, beforeMs, outageMs, afterMs }: Plan,
  signal: AbortSignal,
  onVisit: (visit: Visit) => void,
): Promise<Pick<Run, 'startMs' | 'outage' | 'visits'>> {
  const visits: Visit[] = [];
  const startMs = Date.now();
  const [outage] = await Promise.all([
    // Halfway between two requests, so that both chains count the same ones as inside the outage.
    sleep(beforeMs - 500 / perSecond, undefined, { signal }).then(() =>
      causeFault(urls.inventory, { kind: 'outage', durationMs: outageMs }),
    ),
    driveLoad(urls.web, {
      perSecond,
      durationMs: beforeMs + outageMs + afterMs,
      signal,
      onVisit(visit) {
        visits.push(visit);
        onVisit(visit);
      },
    }),
  ]);
  return { startMs, outage, visits };
}

async function forBoth<Value>(task: (variant: Variant) => Promise<Value>): Promise<Record<Variant, Value>> {
  const [stock, stormbrake] = await Promise.all([task('stock'), task('stormbrake')]);
  return { stock, stormbrake };
}
