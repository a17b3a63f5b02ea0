import { setTimeout as sleep } from 'node:timers/promises';
import { ITEMS_PATH, TRACE_ID_HEADER } from './topology.js';

/** One request by a user, who never retries. Times are by the wall clock, as in spans. */
export interface Visit {
  /** The same in every load of the same rate, so two chains can be compared request by request. */
  readonly index: number;
  readonly startMs: number;
  readonly endMs: number;
  readonly served: boolean;
  readonly traceId: string | undefined;
}

export interface Load {
  readonly perSecond: number;
  readonly durationMs: number;
  readonly signal: AbortSignal;
  readonly onVisit?: (visit: Visit) => void;
}

/** Longer than either client's retries last, so that the user's patience decides no comparison. */
export const PATIENCE_MS = 30_000;

/**
 * Sends requests at a steady rate, however slowly they are answered, and resolves when the last has ended.
 * Rejects as soon as `signal` aborts.
 */
export async function driveLoad(url: string, { perSecond, durationMs, signal, onVisit }: Load): Promise<void> {
  const open = new Set<AbortController>();
  const hangUp = (): void => {
    for (const user of open) user.abort();
  };
  const startedAtMs = performance.now();
  signal.addEventListener('abort', hangUp);
  try {
    for (let index = 0; index < (perSecond * durationMs) / 1000; index++) {
      await sleep(Math.max(0, startedAtMs + (index * 1000) / perSecond - performance.now()), undefined, { signal });
      const user = new AbortController();
      open.add(user);
      void visit(url, index, user).then((ended) => {
        open.delete(user);
        if (!signal.aborted) onVisit?.(ended);
      });
    }
    while (open.size > 0) await sleep(20, undefined, { signal });
  } finally {
    signal.removeEventListener('abort', hangUp);
  }
}

async function visit(url: string, index: number, user: AbortController): Promise<Visit> {
  const startMs = Date.now();
  const patience = setTimeout(() => user.abort(), PATIENCE_MS);
  try {
    const response = await fetch(new URL(`${ITEMS_PATH}/${index}`, url), { signal: user.signal });
    await response.arrayBuffer();
    const traceId = response.headers.get(TRACE_ID_HEADER) ?? undefined;
    return { index, startMs, endMs: Date.now(), served: response.ok, traceId };
  } catch {
    return { index, startMs, endMs: Date.now(), served: false, traceId: undefined };
  } finally {
    clearTimeout(patience);
  }
}
