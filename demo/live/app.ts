import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import express, { type ErrorRequestHandler, type Express, type RequestHandler } from 'express';
import * as v from 'valibot';
import { type Fault, type FaultWindow, faultSchema } from '../fault.js';
import { VARIANTS, type Variant } from '../topology.js';
import type { Board } from './board.js';

const PAGE_FAULT_MS = 20_000;
const pageFault = v.object({
  ...faultSchema.entries,
  durationMs: v.pipe(v.number(), v.minValue(1_000), v.maxValue(PAGE_FAULT_MS)),
});

// This file runs from build/demo/live/.
const folder = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** Another site can point a name of its own at loopback, but cannot choose the Host header. */
const localOnly: RequestHandler = (req, res, next) => {
  res.set({ 'content-security-policy': "default-src 'self'; frame-ancestors 'none'", 'cache-control': 'no-store' });
  if (req.hostname === '127.0.0.1' || req.hostname === 'localhost') next();
  else res.status(403).type('text').send('Open this page at 127.0.0.1 or localhost.');
};

const inPlainText: ErrorRequestHandler = (error, _req, res, _next) => {
  res
    .status(error.status ?? 500)
    .type('text')
    .send(error.message);
};

export function createLiveApp(board: Board, cause: (fault: Fault) => Promise<Record<Variant, FaultWindow>>): Express {
  const app = express().use(localOnly);
  let causing = false;

  app.get('/state', (_req, res) => void res.json(board.state(Date.now())));

  app.put('/fault', express.json({ limit: '1kb' }), async (req, res) => {
    const parsed = v.safeParse(pageFault, req.body);
    if (!parsed.success) return void res.status(400).type('text').send(v.summarize(parsed.issues));
    if (causing || board.isBroken(Date.now())) return void res.status(409).type('text').send('A fault is in progress.');
    causing = true;
    try {
      board.noteFault(parsed.output.kind, await cause(parsed.output));
    } finally {
      causing = false;
    }
    res.sendStatus(204);
  });

  app.get('/waterfalls/:index', (req, res, next) => {
    if (board.episode) res.json(board.episode.waterfalls(Number(req.params.index)));
    else next();
  });

  for (const variant of VARIANTS) {
    app.get(`/traces-${variant}.json`, (_req, res, next) => {
      if (board.episode) res.attachment(`traces-${variant}.json`).json(board.episode.file(variant));
      else next();
    });
  }

  app.use('/uplot', express.static(dirname(createRequire(import.meta.url).resolve('uplot'))));
  app.use('/scripts', express.static(folder('../../page/demo')));
  app.use(express.static(folder('../../../demo/page/static')));
  return app.use(inPlainText);
}
