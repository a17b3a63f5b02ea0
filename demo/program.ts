import { constants } from 'node:os';

/**
 * Runs a program's body with a signal that aborts on Ctrl-C or SIGTERM, and exits when the body has cleaned up.
 * A failure is one line on standard error.
 */
export async function runProgram(body: (stopping: AbortSignal) => Promise<void>): Promise<never> {
  const stopping = new AbortController();
  let signalCode = 0;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      signalCode = 128 + constants.signals[name];
      stopping.abort();
    });
  }
  try {
    await body(stopping.signal);
  } catch (error) {
    if (!stopping.signal.aborted) console.error(error instanceof Error ? error.message : error);
    process.exitCode = signalCode || 1;
  }
  process.exit();
}
