import { setTimeout as sleep } from 'node:timers/promises';
import { forBoth, withBothChains } from './both-chains.js';
import { causeFault, type FaultWindow } from './fault.js';
import { driveLoad, type Visit } from './load.js';
import type { Span } from './otlp.js';
import { perVariant, type Role, type Variant } from './topology.js';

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
  const { chains, observed } = await withBothChains(stopping, async ({ chains, urls, signal }) => {
    observer.onLoadStart();
    const observed = await forBoth((variant) =>
      breakUnderLoad(urls[variant], plan, signal, (visit) => observer.onVisit(variant, visit)),
    );
    return { chains, observed };
  });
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
