import * as v from 'valibot';
import { options, resolveOptions, wholeNumber } from '../config/schema.js';
import { FleetLedger } from '../policy/fleet-ledger.js';
import { growingLru } from '../policy/lru.js';
import { DEFAULT_MAX_KEYS, memoryLimiter } from './memory-limiter.js';
import { RecordTable } from './memory-records.js';
import { sharedBudget } from './shared-budget.js';
import { type Limiter, quotaName, type Store } from './store.js';

export interface MemoryStoreOptions {
  /** Keys remembered for each policy. Past it, those that have used least are forgotten first. @default 100_000 */
  readonly maxKeys?: number;
  /** Idempotency records. While that many are live, a new key is refused. @default 500_000 */
  readonly maxRecords?: number;
  /** Room for their answers. Past it the oldest are dropped, and their records still prevent a run. @default 64 MiB */
  readonly maxAnswersBytes?: number;
}

const schema = options({
  maxKeys: v.optional(wholeNumber(1), DEFAULT_MAX_KEYS),
  maxRecords: v.optional(wholeNumber(1), 500_000),
  maxAnswersBytes: v.optional(wholeNumber(1), 64 * 2 ** 20),
});

const MAX_BUDGETS = 10_000;

/** State that lives in this process: each replica then grants the whole quota, and runs a write once for itself. */
export function memoryStore(input: MemoryStoreOptions = {}): Store {
  const { maxKeys, maxRecords, maxAnswersBytes } = resolveOptions('memoryStore()', schema, input);
  const limiters = new Map<string, Limiter>();
  const table = new RecordTable(maxRecords, maxAnswersBytes);
  const ledgers = growingLru<FleetLedger>(MAX_BUDGETS);
  function ledger(name: string): FleetLedger {
    const found = ledgers.get(name) ?? new FleetLedger();
    ledgers.set(name, found);
    return found;
  }
  return {
    limiter(quota) {
      const limiter = limiters.get(quotaName(quota)) ?? memoryLimiter(quota, maxKeys);
      limiters.set(quotaName(quota), limiter);
      return limiter;
    },
    records: (rules) => table.under(rules),
    budget: (name, rules) => sharedBudget(rules, (report) => ledger(name).sync(report, rules, performance.now())),
  };
}
