import type { Request, RequestHandler, Response } from 'express';
import { problem, type Refusal, refuse } from './refusal.js';

const NO_STORE: Refusal = {
  reason: 'overload',
  problem: problem(503, 'The store that this request must be recorded in is unavailable or full. It was not run.'),
};

/** Fails closed. The wait is spread, since everyone is refused at once. */
export function refuseForStore(req: Request, res: Response, middleware: RequestHandler): void {
  refuse(req, res, middleware, NO_STORE, 1000 + Math.random() * 2000);
}
