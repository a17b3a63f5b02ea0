import { parseArgs } from 'node:util';
import { numberFrom } from '../flags.js';

const USAGE = `Usage: npm run soak -- [--calls N]

Makes N calls (default: 1000000) through the client and all the middleware, in one process and on loopback, with faults
of every kind. It exits 1 if anything leaked.`;

async function main(): Promise<boolean> {
  const { values } = parseArgs({
    options: { calls: { type: 'string', default: '1000000' }, help: { type: 'boolean', short: 'h' } },
  });
  if (values.help) {
    console.log(USAGE);
    return true;
  }
  const calls = Math.round(numberFrom('calls', values.calls, 10_000, 100_000_000));

  // First, so that node:http is instrumented before got and Express take hold of it.
  await import('./telemetry.js');
  const findings = await (await import('./run.js')).soak(calls);
  const checks = (await import('./checks.js')).judge(findings);
  console.log(`\nNode ${process.versions.node}`);
  console.log(`Faults: ${(await import('./faults.js')).dealt}`);
  console.log(`Outcomes: ${(await import('./clients.js')).ledger.outcomes}\n`);
  for (const { claim, holds, seen } of checks) console.log(`${holds ? 'ok    ' : 'FAILED'} ${claim}: ${seen}`);
  return checks.every(({ holds }) => holds);
}

const passed = await main().catch((error: Error) => console.error(error.message));
process.exit(passed ? 0 : 1);
