import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';

/** A forked worker that speaks only when spoken to, after its first message. */
export class Child {
  readonly #process: ChildProcess;
  readonly #ended: Promise<never>;

  constructor(file: string, brief: object) {
    this.#process = fork(new URL(file, import.meta.url), [JSON.stringify(brief)], {
      env: { ...process.env, NODE_ENV: 'production' },
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    let said = '';
    this.#process.stderr?.setEncoding('utf8').on('data', (text: string) => {
      said = (said + text).slice(-10_000);
    });
    this.#ended = once(this.#process, 'close').then(([code, signal]) => {
      throw new Error(/^\w*Error\b.*/m.exec(said)?.[0] ?? `${file} ended with ${signal ?? `code ${code}`}`);
    });
    this.#ended.catch(() => {});
  }

  /** Rejects if the process ends first. */
  async next<Message>(): Promise<Message> {
    return (await Promise.race([once(this.#process, 'message'), this.#ended]))[0];
  }

  send(message: object): void {
    // A closed channel shows in `next`, with the reason.
    this.#process.send(message, () => {});
  }

  async end(): Promise<void> {
    this.#process.kill('SIGKILL');
    await this.#ended.catch(() => {});
  }
}
