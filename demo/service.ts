// One service of the demo's chain, configured by its environment:
//   ROLE        web, orders or inventory
//   DOWNSTREAM  the URL of the next service, for web and orders
//   HOST, PORT  where to listen: 127.0.0.1 and any free port by default
//   VARIANT     stormbrake (default) or stock
//   OTEL_*      the standard variables; with no endpoint or exporter named, nothing is exported
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import * as v from 'valibot';
import { runProgram } from './program.js';
import { tellParent } from './service/messages.js';
import { startTelemetry } from './service/telemetry.js';
import { httpUrl, numberBetween, oneOf, readSettings } from './settings.js';
import { ROLES, serviceName, VARIANTS } from './topology.js';

// The channel closes however the parent ends, SIGKILL included.
process.on('disconnect', () => process.exit(1));

await runProgram(async (stopping) => {
  const stopped = once(stopping, 'abort');
  const { ROLE, VARIANT, HOST, PORT } = readSettings(
    {
      ROLE: oneOf(ROLES),
      VARIANT: v.optional(oneOf(VARIANTS), 'stormbrake'),
      HOST: v.optional(v.string(), '127.0.0.1'),
      PORT: numberBetween(0, 65_535, 0),
    },
    process.env,
  );
  const downstream = ROLE === 'inventory' ? undefined : readSettings({ DOWNSTREAM: httpUrl }, process.env).DOWNSTREAM;

  const sdk = startTelemetry(serviceName(VARIANT, ROLE));
  const { createApp } = await import('./service/app.js');
  const server = createApp(VARIANT, ROLE, downstream).listen(PORT, HOST);
  await once(server, 'listening');

  const url = `http://${HOST.includes(':') ? `[${HOST}]` : HOST}:${(server.address() as AddressInfo).port}`;
  if (process.send) await tellParent({ kind: 'listening', url });
  else console.log(`${ROLE} is listening on ${url}`);

  await stopped;
  server.close();
  server.closeAllConnections();
  await sdk.shutdown();
});
