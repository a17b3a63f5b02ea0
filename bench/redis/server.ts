// The process of one limiter. /items has room for every request, and /scarce for `scarce` of each caller's.
import { createServer } from 'node:http';
import express, { type RequestHandler } from 'express';
import { listen } from '../loopback.js';
import { LIMITERS } from './limiters.js';

export interface Brief {
  readonly limiter: string;
  readonly port: number;
  readonly prefix: string;
  readonly scarce: number;
}

process.on('disconnect', () => process.exit());

const { limiter, port, prefix, scarce } = JSON.parse(process.argv[2] as string) as Brief;
const limit = await (LIMITERS[limiter] as (typeof LIMITERS)[string])(port);
const answer: RequestHandler = (_req, res) => void res.json({ ok: true });
const app = express()
  .get('/items', ...limit(`${prefix}-items`, 100_000), answer)
  .get('/scarce', ...limit(`${prefix}-scarce`, scarce), answer);
process.send?.(await listen(createServer({ keepAliveTimeout: 0 }, app)));
