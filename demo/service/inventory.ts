import express, { type RequestHandler } from 'express';
import { rateLimit } from 'stormbrake/express';
import * as v from 'valibot';
import { type Fault, type FaultWindow, faultSchema } from '../fault.js';

const WORKERS = 4;
const WORK_MS = 10;
const OVERLOADED_WORK_MS = 500;
const MAX_BACKLOG = 2_000;

export interface Inventory {
  readonly setFault: RequestHandler[];
  readonly serve: RequestHandler[];
}

/** The last service of the chain, which breaks when asked to. It is the same in both variants. */
export function createInventory(): Inventory {
  let fault: Fault & FaultWindow = { kind: 'outage', durationMs: 0, startMs: 0, endMs: 0 };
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

  // Like a database's pool: first come, first served, and work is done whether or not anyone still waits for it.
  const backlog: (() => void)[] = [];
  let idleWorkers = WORKERS;
  function startNext(): void {
    const answer = idleWorkers > 0 && backlog.shift();
    if (!answer) return;
    idleWorkers--;
    const finish = (): void => {
      idleWorkers++;
      answer();
      startNext();
    };
    setTimeout(finish, suffers('overload') ? OVERLOADED_WORK_MS : WORK_MS);
  }

  const work: RequestHandler = (req, res) => {
    if (suffers('outage') || backlog.length >= MAX_BACKLOG) return void res.sendStatus(503);
    backlog.push(() => res.json({ item: req.params.id, inStock: true }));
    startNext();
  };

  return { setFault: [express.json({ limit: '1kb' }), setFault], serve: [quota, work] };
}
