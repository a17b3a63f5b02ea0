import { once } from 'node:events';
import net from 'node:net';
import { listen } from './server.js';

/** Ways for a scripted server to fail below HTTP. */
export const hang = () => {};
export const reset = (req) => req.socket.resetAndDestroy();
export const reply =
  (status, headers = {}, body: string | Buffer = '') =>
  (_req, res) =>
    res.writeHead(status, headers).end(body);

/** Reads each request whole, records it, and answers with the next step: a status or a listener. The last step repeats. */
export function scriptListener(...steps) {
  const requests: any[] = [];
  const listener = async (req, res) => {
    const seen = {
      method: req.method,
      url: req.url,
      headers: req.headers,
      atMs: performance.now(),
      body: '',
      socket: req.socket,
    };
    const step = steps[Math.min(requests.length, steps.length - 1)];
    requests.push(seen);
    try {
      for await (const chunk of req) seen.body += chunk;
    } catch {
      return; // The client hung up in mid-upload.
    }
    if (typeof step === 'number') res.writeHead(step).end(step < 400 ? 'ok' : 'failed');
    else step(req, res);
  };
  return { listener, requests };
}

export async function script(...steps) {
  const { listener, requests } = scriptListener(...steps);
  return { ...(await listen(listener)), requests };
}

/** A loopback address that refuses connections. Its port is one end of an idle connection, so no server is given it. */
export async function closedPort() {
  const { address, port } = (await listen(() => {})).server.address();
  const socket = net.connect({ host: address, port, localAddress: address });
  await once(socket, 'connect');
  socket.on('error', () => {}).resume();
  return `http://${address}:${socket.localPort}`;
}

/** Resolves to what `promise` rejects with, and fails the test if it does not. */
export const failure = (promise): Promise<any> =>
  promise.then(
    () => Promise.reject(new Error('The call succeeded')),
    (error) => error,
  );

/** Waits so short that a test can retry for real. */
export const quick = { backoff: { baseMs: 1, capMs: 5 } };
