import https from 'node:https';
import net from 'node:net';
import { listen } from '../support/server.js';

const HANDSHAKE = { HELLO: '%1\r\n+proto\r\n:3\r\n', INFO: '$9\r\nloading:0\r\n', CLIENT: '+OK\r\n', QUIT: '+OK\r\n' };
const COMMAND = /^\*\d+\r\n\$\d+\r\n(\w+)\r\n/gm;

/** Lets a Redis client connect, and no more. The store is tested against real servers in test/stack. */
function greetRedis(socket) {
  socket.on('error', () => {});
  socket.on('data', (chunk) => {
    for (const [, name] of String(chunk).matchAll(COMMAND)) {
      socket.write(HANDSHAKE[name.toUpperCase()] ?? '-ERR this is a stand-in\r\n');
    }
  });
}

function answer(req, res) {
  req.resume().on('end', () => res.writeHead(200, { 'content-type': 'application/json' }).end('{}'));
}

/** The loopback ports that an example's connections are turned to, until the test ends. */
export async function startStandIns(certificate) {
  const portOf = async (server) => (await listen(server)).server.address().port;
  return {
    http: await portOf(answer),
    https: await portOf(https.createServer(certificate, answer)),
    redis: await portOf(net.createServer(greetRedis)),
  };
}
