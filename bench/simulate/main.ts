// The client's policy under a virtual clock, with fleets too large to run for real. Usage: [clients] [seed]
import { outage } from '../../test/simulation/outages.js';

const [clients, seed] = [Number(process.argv[2] ?? 10_000), Number(process.argv[3] ?? 1)];
if (![clients, seed].every((value) => Number.isInteger(value) && value >= 1 && value <= 20_000)) {
  console.error('Usage: npm run bench:simulate -- [clients] [seed], each a whole number from 1 to 20000.');
  process.exit(2);
}

const RULES = {
  stormbrake: {},
  // got's own: three attempts, 1 s and 2 s apart on average, with nothing to stop them.
  'backoff alone': { budget: false, maxAttempts: 3, backoff: { jitter: 'equal', baseMs: 667 } },
};
const FLEETS = [
  { each: 2, downMs: 10_000 },
  { each: 2, downMs: 4000 },
  { each: 0.2, downMs: 10_000 },
  { each: 0.2, downMs: 120_000 },
];
const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

console.log(`${clients} clients that share nothing, seed ${seed}\n`);
console.log(
  '| Calls a second, each | Outage | Policy | Attempts a call | Rescued | Success after | Busiest second after |',
);
console.log('|---|---|---|---|---|---|---|');
for (const { each, downMs } of FLEETS) {
  for (const [name, options] of Object.entries(RULES)) {
    const { load, rescued, after, surge } = outage(seed, { clients, perSecond: each * clients, downMs, options });
    const figures = [load.toFixed(2), percent(rescued), percent(after), `${surge.toFixed(1)}x`];
    console.log(`| ${[each, `${downMs / 1000} s`, name, ...figures].join(' | ')} |`);
  }
}
console.log(`\nTook ${Math.round(process.uptime())} s.`);
