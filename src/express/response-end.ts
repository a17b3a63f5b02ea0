import type { Socket } from 'node:net';
import type { Request, Response } from 'express';
import { intercept } from './intercept.js';

/** One listener serves a connection, however many requests are pipelined on it. */
const pipelined = new WeakMap<Socket, Set<() => void>>();

function waitingOn(socket: Socket): Set<() => void> {
  const known = pipelined.get(socket);
  if (known) return known;
  const waiting = new Set<() => void>();
  pipelined.set(socket, waiting);
  socket.prependListener('close', () => {
    for (const closed of waiting) closed();
  });
  return waiting;
}

/**
 * Calls `closed` once, when the response has been sent or its connection is lost, even if that has already happened.
 * It goes ahead of instrumentation-http's listener, which ends the span that a verdict may still be written on.
 */
export function whenClosed({ socket }: Request, res: Response, closed: () => void): void {
  if (res.closed || socket.destroyed) setImmediate(closed);
  else if (res.socket) res.prependListener('close', closed);
  else {
    // A pipelined response that still waits for the connection hears nothing when the connection is lost.
    const waiting = waitingOn(socket);
    const first = (): void => void (waiting.delete(first) && closed());
    waiting.add(first);
    res.prependListener('close', first);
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
