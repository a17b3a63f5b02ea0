// Runs one example of the docs: node run-example.mjs FILE SETTINGS. Whatever host it names, it stays on loopback.
import dns from 'node:dns';
import { once } from 'node:events';
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';
import tls from 'node:tls';
import { pathToFileURL } from 'node:url';

const LOOPBACK = '127.0.0.1';
const REDIS_PORT = 6379;
const { standIns, borrowed } = JSON.parse(process.argv[3]);

/** The example's own servers, by the port that each asked for. */
const servers = [];
const redisSockets = [];

const { listen } = net.Server.prototype;
net.Server.prototype.listen = function (...args) {
  servers.push({ server: this, asked: Number(args[0]?.port ?? args[0]), listening: once(this, 'listening') });
  this.on('connection', (socket) => socket.unref());
  return listen.call(this, 0, LOOPBACK, ...args.filter((arg) => typeof arg === 'function'));
};

const { connect } = net.Socket.prototype;
net.Socket.prototype.connect = function (...given) {
  const args = given.flat();
  const port = Number(args[0]?.port ?? args[0]);
  const own = servers.find(({ server, asked }) => port === asked || port === server.address()?.port);
  const standIn = port === REDIS_PORT ? standIns.redis : this.encrypted ? standIns.https : standIns.http;
  if (port === REDIS_PORT) redisSockets.push(this);
  const target = { host: LOOPBACK, port: own?.server.address()?.port ?? standIn };
  return connect.call(this, target, ...args.filter((arg) => typeof arg === 'function'));
};
// Some clients, such as node-redis, look a name up themselves. An address is answered without asking a resolver.
for (const module of [dns, dns.promises]) {
  const { lookup } = module;
  module.lookup = (_name, ...args) => lookup(LOOPBACK, ...args);
}
// The stand-in's one certificate answers for every name.
tls.checkServerIdentity = () => undefined;
syncBuiltinESMExports();

/** It can be called, read, awaited, looped over and printed, and does nothing. */
const inert = new Proxy(() => {}, {
  apply: () => inert,
  get(_target, key) {
    if (key === Symbol.toPrimitive) return () => 'example';
    if (key === Symbol.iterator) return () => [].values();
    return key === 'then' || key === 'toJSON' || typeof key === 'symbol' ? undefined : inert;
  },
});

const REAL = {
  app: async () => (await import('express')).default(),
  client: async () => (await import('stormbrake')).createClient(),
  url: () => 'https://api.example.com/items',
};
for (const name of borrowed) globalThis[name] = Object.hasOwn(REAL, name) ? await REAL[name]() : inert;

await import(pathToFileURL(process.argv[2]));

for (const { server, listening } of servers) {
  await listening;
  if (!server.listening) continue;
  const { status } = await fetch(`http://${LOOPBACK}:${server.address().port}/`);
  if (status >= 500) throw new Error(`The example's server answered GET / with ${status}.`);
}

// Work that the example did not await runs to its end. Its servers and Redis clients would never end.
setInterval(() => {
  for (const lasting of [...servers.map(({ server }) => server), ...redisSockets]) lasting.unref();
}, 100).unref();
