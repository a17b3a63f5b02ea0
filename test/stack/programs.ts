// Finds the programs that install.sh provides, and runs them on loopback until the test file ends.
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, existsSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import net from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const BIN = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'stormbrake-stack', 'bin');
const children = new Set<ChildProcess>();
const folders: string[] = [];
const takenPorts = new Set<number>();

afterAll(async () => {
  await Promise.all([...children].map((child) => stop(child, 'SIGKILL')));
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

/** The path of a program that install.sh has linked. */
export function program(name: string): string {
  const path = join(BIN, name);
  if (!existsSync(path)) throw new Error(`${name} is not in ${BIN}. Run: bash test/stack/install.sh`);
  return path;
}

export function scratchFolder(): string {
  folders.push(mkdtempSync(join(tmpdir(), 'stormbrake-stack-')));
  return folders.at(-1) as string;
}

/** From below the kernel's ephemeral range, so that no outgoing connection takes it before its server starts. */
export async function freePort(): Promise<number> {
  for (let tries = 0; tries < 100; tries++) {
    const port = randomInt(20_000, 30_000);
    if (takenPorts.has(port)) continue;
    takenPorts.add(port);
    const server = net.createServer().listen(port, '127.0.0.1');
    if (await succeeds(once(server, 'listening'))) {
      await once(server.close(), 'close');
      return port;
    }
  }
  throw new Error('Found no free port from 20000 to 29999.');
}

/** Repeats `check` until it does not throw, and returns its result. When time is up, its last error is the failure. */
export async function eventually<Result>(check: () => Result, timeoutMs = 60_000): Promise<Awaited<Result>> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await sleep(500);
    }
  }
}

/** Runs a program to its end and returns its output, which is also in the error if it fails. */
export async function run(path: string, args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)(path, args, { cwd: ROOT, timeout: 120_000 })).stdout;
  } catch (error: any) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

/** Starts a program with only the environment given, and waits until it accepts connections on `port`, if any. */
export async function start(path: string, args: string[], { port = 0, env = {} } = {}) {
  const cwd = scratchFolder();
  // A file, not a pipe: a full pipe would stall the program while the test is busy.
  const logPath = join(cwd, 'output.log');
  const log = openSync(logPath, 'w');
  const child = spawn(path, args, { cwd, env, stdio: ['ignore', log, log] });
  closeSync(log);
  children.add(child);
  await once(child, 'spawn');

  const output = () => readFileSync(logPath, 'utf8');
  if (port) {
    const listening = await eventually(() => !hasEnded(child) && connect(port)).catch(() => false);
    if (!listening) throw new Error(`${basename(path)} ${args.join(' ')} did not open port ${port}:\n${output()}`);
  }
  return { child, output, stop: (signal: NodeJS.Signals = 'SIGTERM') => stop(child, signal) };
}

async function connect(port: number): Promise<true> {
  const socket = net.connect(port, '127.0.0.1');
  await once(socket, 'connect');
  socket.destroy();
  return true;
}

async function stop(child: ChildProcess, signal: NodeJS.Signals): Promise<void> {
  if (!hasEnded(child) && child.kill(signal)) await once(child, 'exit');
}

const hasEnded = (child: ChildProcess) => child.exitCode !== null || child.signalCode !== null;

const succeeds = (promise: Promise<unknown>) =>
  promise.then(
    () => true,
    () => false,
  );
