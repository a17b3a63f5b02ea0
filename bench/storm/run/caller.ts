import type { Call } from '../case.js';
import type { Send } from '../clients/client.js';

/** The harness's own patience with a client that is left at its default timeouts. */
const LONGEST_WAIT_MS = 30_000;

export const callPath = (id: number, { path = '/work', workMs }: Pick<Call, 'path' | 'workMs'>): string =>
  `${path}?call=${id}&ms=${workMs.toFixed(2)}`;

/** Answered ahead of the count and of any guard. */
export const CONNECT_PATH = '/connect';

/** The body of the one answer that counts as serving a call. */
export const receipt = (id: number): string => `served ${id}`;

interface Manner {
  readonly writes: boolean;
  readonly newConnections: boolean;
  readonly deadlineMs: number | undefined;
}

/** One client instance, held to the deadline whether or not it keeps one itself. */
export class Caller {
  constructor(
    private readonly send: Send,
    private readonly manner: Manner,
  ) {}

  async call(url: string, { priority, deadlineMs }: Pick<Call, 'priority' | 'deadlineMs'> = {}): Promise<string> {
    const { writes, newConnections } = this.manner;
    const deadline = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    const expired = new Promise<never>((_resolve, reject) => {
      const expire = (): void => {
        reject(new Error('The deadline passed.'));
        deadline.abort();
      };
      timer = setTimeout(expire, deadlineMs ?? this.manner.deadlineMs ?? LONGEST_WAIT_MS);
    });
    const answer = this.send({
      url,
      method: writes ? 'POST' : 'GET',
      headers: {
        ...(newConnections && { connection: 'close' }),
        ...(writes && { 'content-type': 'application/json' }),
      },
      body: writes ? '{"quantity":1}' : undefined,
      priority,
      deadlineMs,
      signal: deadline.signal,
    });
    try {
      return await Promise.race([answer, expired]);
    } finally {
      clearTimeout(timer);
    }
  }
}
