import type { Request, Response } from 'express';
import { intercept } from './intercept.js';

/** Calls `closed` once, when the response has been sent or its connection is lost, even if that has already happened. */
export function whenClosed(req: Request, res: Response, closed: () => void): void {
  const { socket } = req;
  if (res.closed || socket.destroyed) setImmediate(closed);
  else if (res.socket) res.once('close', closed);
  else {
    // A pipelined response that still waits for the connection hears nothing when the connection is lost.
    const first = (): void => {
      socket.off('close', first);
      res.off('close', first);
      closed();
    };
    socket.once('close', first);
    res.once('close', first);
  }
}

/**
 * Calls `served` once, when the work for a request is over. A hang-up does not stop a handler, so after one this waits
 * for the handler's answer, but at most `abandonedMs`: a long poll may never give one.
 */
export function whenServed(
  req: Request,
  res: Response,
  abandonedMs: number,
  served: (answered: boolean) => void,
): void {
  whenClosed(req, res, () => {
    if (res.headersSent || res.writableEnded) return served(true);
    let over = false;
    const end = (answered: boolean): void => {
      if (over) return;
      over = true;
      clearTimeout(timer);
      served(answered);
    };
    const timer = setTimeout(end, abandonedMs, false).unref();
    // A closed response emits nothing more.
    intercept(res, 'end', (send, args) => {
      end(true);
      return send.apply(res, args);
    });
  });
}
