// Valkey and Redis servers, and clients for the tests of one file.
import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Cluster, Redis } from 'ioredis';
import { createClient, createCluster } from 'redis';
import { eventually, freePort, program, run, scratchFolder, start } from './programs.js';

const HOST = '127.0.0.1';
const closers: (() => unknown)[] = [];

afterAll(async () => {
  for (const close of closers) await close();
});

/** `restart` brings it back on the same port and files. */
async function startServer(name: string, settings: string[]) {
  const port = await freePort();
  const args = ['--bind', HOST, '--port', String(port), '--save', '', '--dir', scratchFolder(), ...settings];
  const launch = () => start(program(name), args, { port });
  const server = {
    port,
    process: await launch(),
    async restart() {
      server.process = await launch();
    },
  };
  return server;
}

export const startValkey = (...settings: string[]) => startServer('valkey-server', settings);
export const startRedis = () => startServer('redis-server', []);

export async function startCluster() {
  const nodes: Awaited<ReturnType<typeof startValkey>>[] = [];
  // By default, 15 s without one node makes the others refuse their own keys too.
  const settings = ['--cluster-enabled', 'yes', '--cluster-require-full-coverage', 'no'];
  for (let count = 0; count < 3; count++) {
    nodes.push(await startValkey(...settings, '--cluster-port', String(await freePort())));
  }
  const cli = join(dirname(realpathSync(program('valkey-server'))), 'valkey-cli');
  await run(cli, ['--cluster', 'create', ...nodes.map(({ port }) => `${HOST}:${port}`), '--cluster-yes']);
  for (const { port } of nodes) {
    const info = () => run(cli, ['-h', HOST, '-p', String(port), 'cluster', 'info']);
    await eventually(async () => expect(await info()).toContain('cluster_state:ok'));
  }
  return nodes;
}

async function io(client) {
  closers.push(() => client.disconnect());
  await client.on('error', () => {}).connect();
  return client;
}

async function node(client) {
  closers.push(() => client.destroy());
  await client.on('error', () => {}).connect();
  return client;
}

export const CONNECT = {
  ioredis: (port) => io(new Redis({ host: HOST, port, lazyConnect: true, disconnectTimeout: 0 })),
  'node-redis': (port) => node(createClient({ socket: { host: HOST, port } })),
  'ioredis cluster': (port) => io(new Cluster([{ host: HOST, port }], { lazyConnect: true })),
  'node-redis cluster': (port) => node(createCluster({ rootNodes: [{ socket: { host: HOST, port } }] })),
};
