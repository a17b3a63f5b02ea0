import { Agent } from 'node:http';
import type { Got, OptionsInit } from 'got';
import { type ClientOptions, createClient, ExhaustedError } from 'stormbrake';
import { anyNameIsLoopback } from '../loopback.js';
import { Tally } from './chance.js';

/** The client, guard() and the concurrency limiter each have this many slots for the service. */
export const SLOTS = 32;
export const DEADLINE_MS = 1500;

/** Of the calls made through stormbrake, by the service too. */
export const ledger = {
  outcomes: new Tally(),
  settled: 0,
  /** When each unsettled call began. */
  pending: new Set<{ readonly atMs: number }>(),
  longestMs: 0,
  gaveUp: 0,
  deadLetters: 0,
};

export function soakClient(options: ClientOptions): Got {
  return createClient({
    deadlineMs: DEADLINE_MS,
    attemptTimeoutMs: 500,
    backoff: { baseMs: 2, capMs: 50 },
    retryWrites: true,
    onExhausted: () => void ledger.deadLetters++,
    ...options,
  }).extend({ dnsLookup: anyNameIsLoopback, agent: { http: new Agent({ keepAlive: true }) } });
}

export async function accounted(call: () => Promise<unknown>): Promise<void> {
  const entry = { atMs: performance.now() };
  ledger.pending.add(entry);
  try {
    await call();
    ledger.outcomes.add('success');
  } catch (error) {
    if (error instanceof ExhaustedError) ledger.gaveUp++;
    ledger.outcomes.add((error as { reason?: string }).reason ?? `no reason: ${(error as Error).name}`);
    throw error;
  } finally {
    ledger.pending.delete(entry);
    ledger.settled++;
    ledger.longestMs = Math.max(ledger.longestMs, performance.now() - entry.atMs);
  }
}

export type CallOptions = Pick<OptionsInit, 'signal' | 'context' | 'headers'>;
