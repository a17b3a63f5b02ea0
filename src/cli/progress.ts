const QUIET_MS = 1000;
const TERMINAL_INTERVAL_MS = 200;
const LOG_INTERVAL_MS = 2000;

interface Output {
  readonly isTTY?: boolean;
  write(text: string): unknown;
}

/** Says what long work is doing: on one line in a terminal, and a line at a time in a log. Short work stays silent. */
export class Progress {
  #nextAtMs: number;
  #shown = false;

  constructor(
    private readonly output: Output,
    private readonly now: () => number = () => performance.now(),
  ) {
    this.#nextAtMs = now() + QUIET_MS;
  }

  show(describe: () => string): void {
    const nowMs = this.now();
    if (nowMs < this.#nextAtMs) return;
    const { isTTY } = this.output;
    this.#nextAtMs = nowMs + (isTTY ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS);
    this.#shown = true;
    this.output.write(isTTY ? `\r${describe()}\x1b[K` : `${describe()}\n`);
  }

  clear(): void {
    if (this.#shown && this.output.isTTY) this.output.write('\r\x1b[K');
  }
}
