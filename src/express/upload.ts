import type { IncomingMessage } from 'node:http';
import { nodeLoop } from './node-loop.js';

/** Times how long a handler waits for its caller to send the body. */
export class Upload {
  #ms = 0;
  /** Set while the caller is the one who is being waited for. */
  #sinceMs: number | undefined;

  private constructor(req: IncomingMessage, nowMs: number) {
    if (!backedUp(req)) this.#sinceMs = nowMs;
    const { push } = req;
    // The parser calls push() as bytes come. 'end' is no use: it waits for a reader, which may be waiting for a pool.
    const timedPush: typeof push = (chunk, encoding) => {
      if (chunk === null) this.#pause();
      else this.#sinceMs ??= nodeLoop.now();
      const wantsMore = push.call(req, chunk, encoding);
      if (!wantsMore && backedUp(req)) this.#pause();
      return wantsMore;
    };
    req.push = timedPush;
  }

  /** Undefined if no more of a body is to come, so that such a request costs nothing. */
  static of(req: IncomingMessage, nowMs: number): Upload | undefined {
    const { headers } = req;
    const hasBody = headers['content-length'] !== undefined || headers['transfer-encoding'] !== undefined;
    return hasBody && !req.complete ? new Upload(req, nowMs) : undefined;
  }

  ms(nowMs: number): number {
    return this.#ms + Math.max(0, nowMs - (this.#sinceMs ?? nowMs));
  }

  #pause(): void {
    if (this.#sinceMs === undefined) return;
    this.#ms = this.ms(nodeLoop.now());
    this.#sinceMs = undefined;
  }
}

/** The buffer is full and nothing reads it yet, so it is the server that keeps the caller from sending. */
const backedUp = (req: IncomingMessage): boolean =>
  req.readableFlowing === null && req.readableLength >= req.readableHighWaterMark;
