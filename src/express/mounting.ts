import type { NextFunction, Request, Response } from 'express';

/** Generic, so that on a route it leaves the types of `req.params` and the rest to the path and the handler. */
export type Middleware = <Params, ResBody, ReqBody, Query, Locals extends Record<string, unknown>>(
  req: Request<Params, ResBody, ReqBody, Query, Locals>,
  res: Response<ResBody, Locals>,
  next: NextFunction,
) => void;

export class MountingError extends Error {
  override readonly name = 'MountingError';
  readonly code = 'ERR_STORMBRAKE_MOUNTING';
}

/** Mounted without its parentheses, a factory is given each request as its options, and never answers. */
export function checkCalled(factory: string, input: unknown): void {
  if (typeof input !== 'object' || input === null || !('httpVersion' in input)) return;
  throw new MountingError(`${factory} was mounted without being called. Write ${factory}(...) in its place.`);
}
