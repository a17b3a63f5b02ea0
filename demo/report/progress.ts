import type { Observer, Plan } from '../comparison.js';
import type { Visit } from '../load.js';
import { perVariant, TITLE, VARIANTS, type Variant } from '../topology.js';
import { paint } from './text.js';

const BAR_WIDTH = 12;

/** One line redrawn in a terminal, and a line for each phase elsewhere. */
export class Progress implements Observer {
  readonly #tallies = perVariant(() => ({ served: 0, failed: 0 }));
  readonly #timer = setInterval(() => this.#draw(), 100);
  #startedAtMs: number | undefined;
  #lastPhase = '';

  constructor(
    private readonly plan: Plan,
    private readonly out: NodeJS.WriteStream,
  ) {}

  onLoadStart(): void {
    this.#startedAtMs = performance.now();
  }

  onVisit(variant: Variant, { served }: Visit): void {
    this.#tallies[variant][served ? 'served' : 'failed']++;
  }

  end(): void {
    clearInterval(this.#timer);
    this.out.write(this.out.isTTY ? '\r\x1b[K' : '\n');
  }

  #draw(): void {
    const { beforeMs, outageMs, afterMs } = this.plan;
    const elapsedMs = this.#startedAtMs === undefined ? -1 : performance.now() - this.#startedAtMs;
    const totalMs = beforeMs + outageMs + afterMs;
    const phases: [number, string][] = [
      [0, 'starting services'],
      [beforeMs, 'all healthy'],
      [beforeMs + outageMs, 'inventory is down'],
      [totalMs, 'inventory is back'],
    ];
    const phase = phases.find(([untilMs]) => elapsedMs < untilMs)?.[1] ?? 'finishing';
    if (this.out.isTTY) {
      const done = Math.round(BAR_WIDTH * Math.min(1, Math.max(0, elapsedMs / totalMs)));
      const bar = '█'.repeat(done) + '░'.repeat(BAR_WIDTH - done);
      const tallies = VARIANTS.map((variant) => {
        const { served, failed } = this.#tallies[variant];
        return `${TITLE[variant]} ${served} ok, ${failed} failed`;
      });
      // A line that wraps cannot be redrawn.
      const line = `  ${bar} ${phase.padEnd(18)} ${tallies.join(' | ')}`.slice(0, (this.out.columns || 100) - 1);
      this.out.write(`\r${paint(phase.endsWith('down') ? 'red' : 'dim', line)}\x1b[K`);
    } else if (phase !== this.#lastPhase) {
      this.out.write(`  ... ${phase}\n`);
    }
    this.#lastPhase = phase;
  }
}
