// Steady load on a running chain, with a recurring fault, configured by its environment:
//   TARGET               the URL of web
//   FAULT_TARGET         the URL of inventory; unset, there are no faults
//   FAULTS               the kinds to take in turn, from outage, overload and quota (default outage)
//   RATE                 requests a second (20)
//   HEALTHY_SECONDS      the time before each fault (30)
//   FAULT_SECONDS        the length of each fault (30)
//   DURATION_SECONDS     when to stop sending (3600; at most a day)
import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { causeFault, FAULT_KINDS, MAX_FAULT_MS } from './fault.js';
import { driveLoad } from './load.js';
import { runProgram } from './program.js';
import { httpUrl, numberBetween, oneOf, readSettings } from './settings.js';

const DAY_SECONDS = 86_400;

await runProgram(async (signal) => {
  const settings = readSettings(
    {
      TARGET: httpUrl,
      FAULT_TARGET: v.optional(httpUrl),
      FAULTS: v.pipe(
        v.optional(v.string(), 'outage'),
        v.transform((list) => list.split(/\s*,\s*/)),
        v.array(oneOf(FAULT_KINDS)),
      ),
      RATE: numberBetween(0.1, 1_000, 20),
      HEALTHY_SECONDS: numberBetween(0, DAY_SECONDS, 30),
      FAULT_SECONDS: numberBetween(0.1, MAX_FAULT_MS / 1000, 30),
      DURATION_SECONDS: numberBetween(0.1, DAY_SECONDS, 3_600),
    },
    process.env,
  );
  const durationMs = settings.DURATION_SECONDS * 1000;
  const tally = { served: 0, failed: 0 };
  const log = (event: string): void => console.log(`${event}: ${tally.served} served, ${tally.failed} failed so far`);

  async function repeatFaults(inventoryUrl: string): Promise<void> {
    const healthyMs = settings.HEALTHY_SECONDS * 1000;
    const faultMs = settings.FAULT_SECONDS * 1000;
    const startedAtMs = performance.now();
    for (let atMs = healthyMs; atMs < durationMs; ) {
      for (const kind of settings.FAULTS) {
        if (atMs >= durationMs) return;
        await sleep(Math.max(0, startedAtMs + atMs - performance.now()), undefined, { signal });
        // A service that is restarting misses one fault; the load goes on.
        await causeFault(inventoryUrl, { kind, durationMs: Math.min(faultMs, durationMs - atMs) }).then(
          () => log(`${kind} begins`),
          (error: Error) => console.error(`Could not cause the ${kind}: ${error.cause ?? error.message}`),
        );
        atMs += faultMs + healthyMs;
      }
    }
  }

  log(`Sending ${settings.RATE} requests a second for ${settings.DURATION_SECONDS} s`);
  await Promise.all([
    settings.FAULT_TARGET && repeatFaults(settings.FAULT_TARGET),
    driveLoad(settings.TARGET, {
      perSecond: settings.RATE,
      durationMs,
      signal,
      onVisit: ({ served }) => void tally[served ? 'served' : 'failed']++,
    }),
  ]);
  log('Done');
  if (tally.served === 0) throw new Error('No request was served. Is TARGET the URL of a running web service?');
});
