import type { Budget, BudgetRules } from '../policy/budget.js';
import { FleetBudget } from '../policy/fleet-budget.js';
import type { Report, Standing } from '../policy/fleet-ledger.js';
import type { Runtime } from '../policy/runtime.js';
import { countFallback, storeFallbacks } from '../telemetry/store-metrics.js';
import { uniqueToken } from './digest.js';

/** A report is never a reason for a process to stay alive. */
const background: Runtime = {
  now: () => performance.now(),
  random: () => Math.random(),
  at(atMs, wake) {
    const timer = setTimeout(wake, Math.max(1, Math.ceil(atMs - performance.now()))).unref();
    return () => clearTimeout(timer);
  },
};

/** A new member of the fleet whose ledger `sync` reaches. */
export function sharedBudget(rules: BudgetRules, sync: (report: Report) => Standing | Promise<Standing>): Budget {
  const member = uniqueToken();
  storeFallbacks();
  return new FleetBudget(rules, background, (report) => {
    const standing = sync({ ...report, member });
    if ('then' in standing) standing.catch(() => countFallback('budget'));
    return standing;
  });
}
