import { counter, perMeter } from './instruments.js';
import { METRIC } from './names.js';

export const STORE_USES = ['quota', 'idempotency', 'budget', 'rate'] as const;
export type StoreUse = (typeof STORE_USES)[number];

export const IDEMPOTENCY_RESULTS = [
  'ran',
  'replayed',
  'running',
  'mismatch',
  'invalid',
  'not-kept',
  'unknown',
  'ran-again',
  'superseded',
  'store-failed',
] as const;
export type IdempotencyResult = (typeof IDEMPOTENCY_RESULTS)[number];

// Both are undefined while no SDK is registered. Their users call them when constructed, so that series start at zero.

export const storeFallbacks = perMeter((meter) => {
  const fallbacks = counter(meter, METRIC.storeFallbacks);
  for (const use of STORE_USES) fallbacks.add(0, { use });
  return fallbacks;
});

export const idempotencyResults = perMeter((meter) => {
  const results = counter(meter, METRIC.idempotency);
  for (const result of IDEMPOTENCY_RESULTS) results.add(0, { result });
  return results;
});

export function countFallback(use: StoreUse): void {
  storeFallbacks()?.add(1, { use });
}

export function countIdempotency(result: IdempotencyResult): void {
  idempotencyResults()?.add(1, { result });
}
