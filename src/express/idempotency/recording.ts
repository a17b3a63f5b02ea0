import type { OutgoingHttpHeaders } from 'node:http';
import type { Response } from 'express';
import { intercept, type Method } from '../intercept.js';
import { encodeAnswer } from './stored-answer.js';

/** `writeHead` takes headers as an object, a list of pairs, or a flat list of names and values. */
function headersGiven(given: unknown): OutgoingHttpHeaders {
  if (given === null || typeof given !== 'object') return {};
  const flat: unknown[] = !Array.isArray(given)
    ? Object.entries(given).flat()
    : Array.isArray(given[0])
      ? given.flat()
      : given;
  const headers: Record<string, string[]> = Object.create(null);
  for (let index = 0; index < flat.length; index += 2) {
    const name = String(flat[index]).toLowerCase();
    headers[name] = [...(headers[name] ?? []), ...[flat[index + 1]].flat().map(String)];
  }
  return headers;
}

/**
 * Copies an answer as it passes this point of the middleware, headers and bytes alike. So the two agree, whether
 * compression is mounted before (they are plain, and a replay is compressed anew) or after (they are compressed).
 */
export class Recording {
  /** Undefined until the answer has begun. */
  status: number | undefined;
  /** Calls to `write` so far. */
  writes = 0;
  /** What earlier middleware set. It runs for a replay too, and knows better then. */
  readonly #earlier: Map<string, string>;
  #headers: OutgoingHttpHeaders = {};
  #chunks: Buffer[] | undefined = [];
  #bytes = 0;
  #passing = false;
  #ended = false;

  constructor(
    private readonly res: Response,
    private readonly maxBytes: number,
    private readonly onEnd: () => void,
  ) {
    this.#earlier = new Map(res.getHeaderNames().map((name) => [name, String(res.getHeader(name))]));
    intercept(res, 'writeHead', (writeHead, args) => {
      const headers = Object.assign(res.getHeaders(), headersGiven(args.at(-1)));
      const result = writeHead.apply(res, args);
      this.#begin(Number(args[0]), headers);
      return result;
    });
    intercept(res, 'write', (write, args) => {
      const flowing = this.#pass(write, args, false);
      // A lost caller never drains, and the answer is still wanted for its retry.
      return flowing || (res.destroyed && this.#chunks !== undefined);
    });
    intercept(res, 'end', (end, args) => this.#pass(end, args, true));
  }

  /** Undefined if it is unfinished, is shorter than it said, or was too large to keep. */
  answer(): string | undefined {
    if (!this.#ended || !this.#chunks) return undefined;
    if (Number(this.#headers['content-length'] ?? 0) > this.#bytes) return undefined;
    return encodeAnswer(this.status as number, this.#headers, Buffer.concat(this.#chunks));
  }

  #begin(status: number, headers: OutgoingHttpHeaders): void {
    if (this.status !== undefined) return;
    this.status = status;
    const changed = Object.entries(headers).filter(([name, value]) => this.#earlier.get(name) !== String(value));
    this.#headers = Object.fromEntries(changed);
  }

  /** Recorded only once the call has succeeded: after one that throws, an error handler gives the real answer. */
  #pass(method: Method, args: unknown[], ending: boolean): unknown {
    const { res } = this;
    // Earlier middleware may carry out `end` by calling `write`.
    if (this.#passing || this.#ended) return method.apply(res, args);
    this.#passing = true;
    try {
      const result = method.apply(res, args);
      // Node skips writeHead once the caller has hung up.
      if (this.status === undefined) this.#begin(res.statusCode, res.getHeaders());
      this.#keep(args[0], args[1]);
      this.#ended = ending;
      if (ending) this.onEnd();
      else this.writes++;
      return result;
    } finally {
      this.#passing = false;
    }
  }

  #keep(chunk: unknown, encoding: unknown): void {
    if (!this.#chunks || (typeof chunk !== 'string' && !ArrayBuffer.isView(chunk))) return;
    const charset = typeof encoding === 'string' ? (encoding as BufferEncoding) : undefined;
    this.#bytes += Buffer.byteLength(chunk as string | Uint8Array, charset);
    if (this.#bytes > this.maxBytes) this.#chunks = undefined;
    // A copy, since a handler may fill the same buffer again.
    else this.#chunks.push(typeof chunk === 'string' ? Buffer.from(chunk, charset) : Buffer.from(chunk as Uint8Array));
  }
}
