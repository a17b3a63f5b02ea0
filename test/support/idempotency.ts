import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { idempotency } from 'stormbrake/express';
import { serveWith } from './express.js';

export const BYTES = Buffer.from(Array.from({ length: 5000 }, (_, index) => index % 256));
export const keyed = (options = {}) => idempotency({ scope: (req) => req.get('x-user') ?? 'anyone', ...options });

/** A keyed POST whose answer is left as it came, compressed or not. */
export function open(url, headers = {}) {
  const request = http.request(url, { method: 'POST', headers: { 'Idempotency-Key': 'k', ...headers } });
  return request.on('error', () => {}).end();
}

export async function raw(url, headers = {}) {
  const [response] = await once(open(url, headers), 'response');
  return { status: response.statusCode, headers: response.headers, body: await buffer(response) };
}

/** `runs` holds the response of each run of the handler, which by default answers with the run's number. */
export async function serveKeyed(
  express,
  { options = {}, before = [] as any[], after = [] as any[], handler = undefined as any } = {},
) {
  const runs: any[] = [];
  const counted = (req, res, next) => {
    runs.push(res);
    return handler ? handler(req, res, next) : res.status(201).json({ run: runs.length });
  };
  const served = await serveWith(express, ...before, express.json(), keyed(options), ...after, counted);
  const post = (key = 'k', path = '/') => served.api.post(path).set('Idempotency-Key', key);
  return { ...served, runs, post };
}
