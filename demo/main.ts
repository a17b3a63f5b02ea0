import { parseArgs } from 'node:util';
import { compare, type Plan } from './comparison.js';
import { serveLivePage } from './live/serve.js';
import { runProgram } from './program.js';
import { Progress } from './report/progress.js';
import { exportNote, introduction, invitation, report } from './report/report.js';
import { otlpEndpoint } from './service/otlp-endpoint.js';
import { numberBetween, readSettings } from './settings.js';

const USAGE = `Usage: npm start -- [--once] [--outage SECONDS] [--rate PER_SECOND]

  --once      print one comparison and exit, as happens outside a terminal; otherwise a live page follows
  --outage    how long inventory is down: 1 to 20 seconds (default 4)
  --rate      user requests a second: 2 to 100 (default 20)

Set OTEL_EXPORTER_OTLP_ENDPOINT to send the traces and metrics to an OTLP/HTTP receiver too.`;

/** A page that was forgotten does not keep six services under load for ever. */
const LIVE_MINUTES = 60;

// npm runs this through a shell, which passes no signal on when it is killed.
const parentPid = process.ppid;
setInterval(() => process.ppid === parentPid || process.kill(process.pid, 'SIGTERM'), 500).unref();

await runProgram(async (stopping) => {
  const { values } = parseArgs({
    options: {
      once: { type: 'boolean' },
      outage: { type: 'string' },
      rate: { type: 'string' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) return console.log(USAGE);
  const { outage, rate } = readSettings(
    { outage: numberBetween(1, 20, 4), rate: numberBetween(2, 100, 20) },
    values,
    '--',
  );
  const plan: Plan = { perSecond: rate, beforeMs: 2_000, outageMs: outage * 1000, afterMs: 4_000 };

  console.log(introduction(plan));
  const progress = new Progress(plan, process.stdout);
  const runs = await compare(plan, progress, stopping).finally(() => progress.end());
  console.log(report(plan, runs));
  const failure = runs.stormbrake.exportFailure ?? runs.stock.exportFailure;
  console.log(exportNote(otlpEndpoint('TRACES') ?? otlpEndpoint('METRICS'), failure));

  if (values.once || !process.stdout.isTTY) return;
  await serveLivePage({ perSecond: rate, durationMs: LIVE_MINUTES * 60_000 }, stopping, (url) =>
    console.log(invitation(url, LIVE_MINUTES)),
  );
});
