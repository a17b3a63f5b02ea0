import { type ChildProcess, fork } from 'node:child_process';
import { Recording } from './recording.js';
import type { ServiceMessage } from './service/messages.js';
import { type Role, serviceName, type Variant } from './topology.js';

/** Time to export the last spans. */
const STOP_GRACE_MS = 5_000;

/** web -> orders -> inventory, each in its own process on loopback. None outlives this process. */
export class Chain {
  readonly recording = new Recording();
  /** Why telemetry did not reach the user's own OTLP endpoint, if it did not. */
  exportFailure: string | undefined;
  readonly #crashed = new AbortController();
  readonly #running = new Map<ChildProcess, Promise<unknown>>();
  #stopping = false;

  constructor(readonly variant: Variant) {}

  /** Aborts when a service ends unasked. */
  get crashed(): AbortSignal {
    return this.#crashed.signal;
  }

  /** Resolves with each service's URL. Call `stop` even if it rejects. */
  async start(): Promise<Record<Role, string>> {
    const inventory = await this.#fork('inventory', '');
    const orders = await this.#fork('orders', inventory);
    return { web: await this.#fork('web', orders), orders, inventory };
  }

  /** Resolves when every process has ended, and `recording` has all that they sent. */
  async stop(): Promise<void> {
    this.#stopping = true;
    const signalAll = (signal: NodeJS.Signals): void => {
      for (const child of this.#running.keys()) child.kill(signal);
    };
    signalAll('SIGTERM');
    const grace = setTimeout(signalAll, STOP_GRACE_MS, 'SIGKILL');
    await Promise.all(this.#running.values());
    clearTimeout(grace);
  }

  #fork(role: Role, downstream: string): Promise<string> {
    const name = serviceName(this.variant, role);
    if (this.#stopping) throw new Error(`The chain was stopped before ${name} started.`);
    const child = fork(new URL('./service.js', import.meta.url), {
      execArgv: [],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      env: {
        ...process.env,
        ROLE: role,
        VARIANT: this.variant,
        DOWNSTREAM: downstream,
        HOST: '127.0.0.1',
        PORT: '0',
        // The figures are read from whole traces, found by service name, whatever the user's shell says.
        OTEL_SERVICE_NAME: name,
        OTEL_SDK_DISABLED: 'false',
        OTEL_PROPAGATORS: 'tracecontext,baggage',
      },
    });
    let lastWords = '';
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      lastWords = (lastWords + text).slice(-2_000);
    });
    this.#running.set(child, new Promise((resolve) => child.on('close', resolve)));

    return new Promise((resolve, reject) => {
      const fail = (error: Error): void => {
        reject(error);
        if (!this.#stopping) this.#crashed.abort(error);
      };
      child.on('error', fail);
      child.on('close', (code, signal) => {
        fail(new Error(`The demo's ${name} service ended with ${signal ?? `code ${code}`}.\n${lastWords}`.trim()));
      });
      child.on('message', (message: ServiceMessage) => {
        if (message.kind === 'listening') resolve(message.url);
        else if (message.kind === 'export-failed') this.exportFailure ??= message.reason;
        else if (message.kind === 'traces') this.recording.addTraces(JSON.parse(message.json));
        else this.recording.addMetrics(JSON.parse(message.json));
      });
    });
  }
}
