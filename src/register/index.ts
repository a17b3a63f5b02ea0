// `node --import stormbrake/register app.js` starts an OpenTelemetry SDK for an app that has none.
// No top-level await here or in what this imports: it would break `node --require`.
import { randomUUID } from 'node:crypto';
import { createRequire, syncBuiltinESMExports } from 'node:module';
import type { NodeSDK } from '@opentelemetry/sdk-node';
import { flushAtExit } from './flush-at-exit.js';
import { httpHooks } from './http-hooks.js';

const require = createRequire(import.meta.url);
const PEERS = ['@opentelemetry/sdk-node', '@opentelemetry/instrumentation-http'] as const;

function requirePeer<Exports>(name: (typeof PEERS)[number]): Exports {
  try {
    require.resolve(name);
  } catch (cause) {
    throw new Error(`stormbrake/register needs ${name}. Run: npm install ${PEERS.join(' ')}`, { cause });
  }
  return require(name);
}

/** The SDK reads these as it starts. They are put back so that a child process does not inherit this one's id. */
function withEnvironment<Result>(variables: Record<string, string>, run: () => Result): Result {
  const before = Object.keys(variables).map((name) => [name, process.env[name]] as const);
  Object.assign(process.env, variables);
  try {
    return run();
  } finally {
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  }
}

function startSdk(): NodeSDK {
  const { NodeSDK } = requirePeer<typeof import('@opentelemetry/sdk-node')>('@opentelemetry/sdk-node');
  const { HttpInstrumentation } = requirePeer<typeof import('@opentelemetry/instrumentation-http')>(
    '@opentelemetry/instrumentation-http',
  );
  const sdk = new NodeSDK({ instrumentations: [new HttpInstrumentation(httpHooks)] });
  sdk.start();

  // The instrumentation patches a module when it is required. Doing that here, and copying the patches to the named
  // exports, covers ES modules without a loader hook.
  require('node:http');
  require('node:https');
  syncBuiltinESMExports();
  return sdk;
}

const { OTEL_SDK_DISABLED, OTEL_RESOURCE_ATTRIBUTES, OTEL_NODE_RESOURCE_DETECTORS } = process.env;

if (OTEL_SDK_DISABLED?.trim().toLowerCase() !== 'true') {
  const variables = {
    // Without an id, replicas overwrite each other's series. The last entry wins, so the user's own id does.
    OTEL_RESOURCE_ATTRIBUTES: [`service.instance.id=${randomUUID()}`, OTEL_RESOURCE_ATTRIBUTES].filter(Boolean).join(),
    // The SDK's default adds `process`, which exports the command line and any secret on it.
    OTEL_NODE_RESOURCE_DETECTORS: OTEL_NODE_RESOURCE_DETECTORS || 'host,os,env',
  };
  flushAtExit(withEnvironment(variables, startSdk));
}
