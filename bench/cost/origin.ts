import { createServer, type Server, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream';

export const MEGABYTE = 2 ** 20;
const CHUNK = Buffer.alloc(MEGABYTE / 16, 'x');

export function* megabytes(count: number): Generator<Buffer> {
  for (let left = count * 16; left > 0; left--) yield CHUNK;
}

const JSON_TYPE = { 'content-type': 'application/json' };
const QUOTA = { ...JSON_TYPE, ratelimit: '"default";r=999999;t=1', 'ratelimit-policy': '"default";q=1000000;w=1' };

function answer(res: ServerResponse, status: number, headers: Record<string, string> = JSON_TYPE): void {
  res.writeHead(status, headers).end('{"status":"done"}');
}

/** What the client variants call. It runs in the parent, whose CPU is not counted. */
export function createOrigin(): Server {
  const failedOnce = new Set<string>();
  return createServer({ keepAliveTimeout: 0 }, (req, res) => {
    req.resume().on('end', () => {
      const [, route, argument = ''] = (req.url ?? '').split('/');
      if (route === 'traced') answer(res, req.headers.traceparent ? 200 : 400);
      else if (route === 'quota') answer(res, 200, QUOTA);
      else if (route === 'status') answer(res, Number(argument));
      else if (route === 'megabytes') pipeline(megabytes(Number(argument)), res, () => {});
      else if (route !== 'fail-once' || failedOnce.delete(argument)) answer(res, 200);
      else {
        failedOnce.add(argument);
        answer(res, 503);
      }
    });
  });
}
