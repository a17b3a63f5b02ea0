// Starts and calls replica.mjs.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { freePort, ROOT, scratchFolder, start } from './programs.js';

const agent = new http.Agent({ keepAlive: true });
afterAll(() => agent.destroy());

export function newJournal() {
  const path = join(scratchFolder(), 'journal');
  writeFileSync(path, '');
  return { path, runs: () => readFileSync(path, 'utf8').split('\n').slice(0, -1) };
}

export async function startReplica(env: Record<string, any>, nodeArguments: string[] = []) {
  const port = await freePort();
  const args = [...nodeArguments, join(ROOT, 'test/stack/replica.mjs')];
  const running = await start(process.execPath, args, { port, env: { ...env, PORT: String(port) } });

  async function call(method, path, headers = {}) {
    const [response] = await once(
      http.request({ host: '127.0.0.1', port, method, path, headers, agent }).end(),
      'response',
    );
    return { status: response.statusCode, headers: response.headers, body: JSON.parse(await text(response)) };
  }
  return {
    ...running,
    id: String(port),
    get: (path) => call('GET', path),
    write: (key, path = 'refuse') => call('POST', `/write/${path}`, { 'Idempotency-Key': key }),
    held: async () => (await call('GET', '/held')).body,
    letGo: () => call('POST', '/let-go'),
  };
}

/** `work` for each index below `count`, `width` at a time. */
export async function inLanes(count, width, work) {
  const results: any[] = [];
  let next = 0;
  const lane = async () => {
    for (let index = next++; index < count; index = next++) results[index] = await work(index);
  };
  await Promise.all(Array.from({ length: width }, lane));
  return results;
}

export function tally(answers): Record<number, number> {
  const counts = {};
  for (const { status } of answers) counts[status] = (counts[status] ?? 0) + 1;
  return counts;
}
