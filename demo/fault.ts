import * as v from 'valibot';
import { FAULT_PATH } from './topology.js';

/** `outage`: 503 to everything. `overload`: the service can do 8 requests a second. `quota`: 429 beyond 10 a second. */
export const FAULT_KINDS = ['outage', 'overload', 'quota'] as const;

export const MAX_FAULT_MS = 600_000;

export const faultSchema = v.object({
  kind: v.picklist(FAULT_KINDS),
  durationMs: v.pipe(v.number(), v.minValue(0), v.maxValue(MAX_FAULT_MS)),
});
export type Fault = v.InferOutput<typeof faultSchema>;

/** By the failing service's wall clock, which its spans use too. */
export interface FaultWindow {
  readonly startMs: number;
  readonly endMs: number;
}

/** Replaces any fault in progress. The service heals by itself, so a caller that dies leaves nothing broken. */
export async function causeFault(inventoryUrl: string, fault: Fault): Promise<FaultWindow> {
  const response = await fetch(new URL(FAULT_PATH, inventoryUrl), {
    method: 'PUT',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(fault),
    signal: AbortSignal.timeout(5_000),
  });
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as FaultWindow;
}
