import { readFileSync, writeFileSync } from 'node:fs';
import type { Figures, Scale } from './case.js';
import type { ContenderName } from './contenders.js';
import type { LoopDelay } from './model/starvation.js';

/** One run. It has exactly one of `figures`, `discarded` and `failed`. */
export interface Result {
  readonly caseId: string;
  readonly contender: ContenderName;
  readonly seed: number;
  readonly figures?: Figures;
  readonly discarded?: string;
  readonly failed?: string;
  readonly loops?: Record<string, LoopDelay>;
}

export interface Results {
  readonly format: typeof FORMAT;
  readonly date: string;
  readonly machine: string;
  readonly versions: Record<string, string>;
  readonly scale: Scale;
  readonly runs: readonly Result[];
}

export const FORMAT = 'stormbrake-storm-1';

// JSON has no Infinity, and would write a recovery that never came as null.
const NEVER = 'never';

export function writeResults(path: string, results: Results): void {
  writeFileSync(path, `${JSON.stringify(results, (_key, value) => (value === Infinity ? NEVER : value), 2)}\n`);
}

export function readResults(path: string): Results {
  const results = JSON.parse(readFileSync(path, 'utf8'), (_key, value) => (value === NEVER ? Infinity : value));
  if (results?.format !== FORMAT) throw new Error(`${path} was not written by bench:storm --json.`);
  return results;
}
