import { once } from 'node:events';
import type { AddressInfo, LookupFunction, Server } from 'node:net';

/** Binds a server to a free loopback port, and gives its origin. */
export async function listen(server: Server): Promise<string> {
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Runs `task` once for each index below `count`, at most `width` at a time. */
export async function inParallel(count: number, width: number, task: (index: number) => unknown): Promise<void> {
  let next = 0;
  const lane = async (): Promise<void> => {
    while (next < count) await task(next++);
  };
  await Promise.all(Array.from({ length: Math.min(width, count) }, lane));
}

/** For `dnsLookup`: one server then stands for any number of origins. */
export const anyNameIsLoopback: LookupFunction = (_name, { all }, done) =>
  process.nextTick(done, null, all ? [{ address: '127.0.0.1', family: 4 }] : '127.0.0.1', 4);
