import type { Priority } from '../policy/vocabulary.js';
import { MAX_TIMER_MS } from './schema.js';

const DEADLINE_MS = 30_000;
const BULK_DEADLINE_MS = 120_000;
export const ATTEMPT_TIMEOUT_MS = 10_000;
export const CONNECT_TIMEOUT_MS = 3050;

/** A deadline that the user never chose must not cut short a timeout that they did, of `chosenMs`. */
export function defaultDeadlineMs(priority: Priority, chosenMs: number): number {
  return Math.min(Math.max(priority === 'bulk' ? BULK_DEADLINE_MS : DEADLINE_MS, chosenMs), MAX_TIMER_MS);
}
