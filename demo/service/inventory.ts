import express, { type RequestHandler } from 'express';
import { rateLimit } from 'stormbrake/express';
import * as v from 'valibot';
import { type Fault, type FaultWindow, faultSchema } from '../fault.js';

const WORK_MS = 10;
const OVERLOADED_WORK_MS = 200;
const MAX_BACKLOG_MS = 3_000;

export interface Inventory {
  readonly setFault: RequestHandler[];
  readonly serve: RequestHandler[];
}

/** The last service of the chain, which breaks when asked to. It is the same in both variants. */
export function createInventory(): Inventory {
  let fault: Fault & FaultWindow = { kind: 'outage', durationMs: 0, startMs: 0, endMs: 0 };
  let busyUntilMs = 0;
  const suffers = (kind: Fault['kind']): boolean => fault.kind === kind && Date.now() < fault.endMs;

  const setFault: RequestHandler = (req, res) => {
    const parsed = v.safeParse(faultSchema, req.body);
    if (!parsed.success) return void res.status(400).type('text').send(v.summarize(parsed.issues));
    const startMs = Date.now();
    fault = { ...parsed.output, startMs, endMs: startMs + parsed.output.durationMs };
    res.json(fault);
  };

  const limiter = rateLimit({ limit: 10, windowMs: 1_000 });
  const quota: RequestHandler = (req, res, next) => (suffers('quota') ? limiter(req, res, next) : next());

  const work: RequestHandler = (req, res) => {
    const nowMs = Date.now();
    let delayMs = WORK_MS;
    if (suffers('outage')) return void res.sendStatus(503);
    if (suffers('overload')) {
      if (busyUntilMs - nowMs > MAX_BACKLOG_MS) return void res.sendStatus(503);
      busyUntilMs = Math.max(busyUntilMs, nowMs) + OVERLOADED_WORK_MS;
      delayMs = busyUntilMs - nowMs;
    }
    setTimeout(() => res.json({ item: req.params.id, inStock: true }), delayMs);
  };

  return { setFault: [express.json({ limit: '1kb' }), setFault], serve: [quota, work] };
}
