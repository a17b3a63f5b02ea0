import { connect, type Socket } from 'node:net';
import type { Load } from './row.js';

const CONNECTIONS = 8;

/** Loads a server from bare sockets, so that the sender leaves the server as much of the machine as it can. */
export class Sender {
  readonly #sockets: Socket[];
  #serial = 0;

  constructor(
    origin: string,
    private readonly load: Load,
  ) {
    const { hostname: host, port } = new URL(origin);
    // A connection that breaks between rounds is reported by the next write to it.
    const open = (): Socket => connect({ host, port: Number(port), noDelay: true }).on('error', () => {});
    this.#sockets = Array.from({ length: CONNECTIONS }, open);
  }

  /** Unless `checked`, any answer will do: the first requests are the ones that spend a quota or store an answer. */
  async send(count: number, checked: boolean): Promise<void> {
    const last = this.#serial + count;
    await Promise.all(
      this.#sockets.map(async (socket) => {
        while (this.#serial < last) {
          const head = await exchange(socket, this.#request(this.#serial++));
          const right = head.startsWith(`http/1.1 ${this.load.status}`) && head.includes(this.load.proof ?? '');
          if (checked && !right) throw new Error(`An answer was not the ${this.load.status} expected:\n${head}`);
        }
      }),
    );
  }

  close(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  #request(serial: number): string {
    const { method = 'GET', headers, body = '' } = this.load;
    const framing = body && `content-type: application/json\r\ncontent-length: ${body.length}\r\n`;
    return `${method} /items HTTP/1.1\r\nhost: localhost\r\n${headers?.(serial) ?? ''}${framing}\r\n${body}`;
  }
}

/** Resolves to the answer's head, in lower case, once its body has come. */
function exchange(socket: Socket, request: string): Promise<string> {
  return new Promise((resolve, reject) => {
    let head: string | undefined;
    let left = 0;
    const closed = (): void => reject(new Error('The server closed a connection.'));
    const read = (chunk: Buffer): void => {
      if (head === undefined) {
        head = chunk.toString('latin1', 0, chunk.indexOf('\r\n\r\n')).toLowerCase();
        left = head.length + 4 + Number(/^content-length: (\d+)/m.exec(head)?.[1]);
        if (Number.isNaN(left)) reject(new Error(`An answer had no Content-Length:\n${head}`));
      }
      left -= chunk.length;
      if (left > 0) return;
      socket.off('data', read).off('close', closed);
      resolve(head);
    };
    socket.on('data', read).on('close', closed);
    socket.write(request, (error) => error && reject(error));
  });
}
