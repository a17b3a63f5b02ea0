import type { Fault, FaultWindow } from '../fault.js';
import { PATIENCE_MS } from '../load.js';
import type { Recording } from '../recording.js';
import type { Variant } from '../topology.js';
import { Episode } from './episode.js';
import { SHOWN_SECONDS, timelineOf } from './timeline.js';
import type { FaultView, State } from './view.js';

/** Time for the last spans of the last user to be exported. */
const SETTLE_MS = PATIENCE_MS + 5_000;

/** Everything that the page shows, read from the two recordings. */
export class Board {
  #faults: FaultView[] = [];
  #latest: { fault: FaultView; episode: Episode; settlesAtMs: number } | undefined;

  constructor(
    private readonly recordings: Record<Variant, Recording>,
    private readonly perSecond: number,
    private readonly zeroMs: number,
  ) {}

  get episode(): Episode | undefined {
    return this.#latest?.episode;
  }

  isBroken(nowMs: number): boolean {
    return this.#seconds(nowMs) < (this.#latest?.fault.toSeconds ?? -Infinity);
  }

  noteFault(kind: Fault['kind'], windows: Record<Variant, FaultWindow>): void {
    const { startMs, endMs } = windows.stormbrake;
    const fault = { kind, fromSeconds: this.#seconds(startMs), toSeconds: this.#seconds(endMs) };
    this.#faults = [...this.#faults.filter(({ toSeconds }) => toSeconds > fault.fromSeconds - SHOWN_SECONDS), fault];
    this.#latest = { fault, episode: new Episode(windows, this.recordings), settlesAtMs: endMs + SETTLE_MS };
  }

  /** Call it every second or so, whether or not a page is open: the recordings do not keep spans for long. */
  refresh(nowMs: number): void {
    if (this.#latest && nowMs < this.#latest.settlesAtMs) this.#latest.episode.refresh();
  }

  state(nowMs: number): State {
    const { perSecond } = this;
    const latest = this.#latest;
    return {
      perSecond,
      nowSeconds: this.#seconds(nowMs),
      faults: this.#faults,
      timeline: timelineOf(this.recordings, this.zeroMs, nowMs),
      episode: latest
        ? { ...latest.fault, ...latest.episode.accounts(), choices: latest.episode.choices(perSecond) }
        : null,
    };
  }

  #seconds(atMs: number): number {
    return (atMs - this.zeroMs) / 1000;
  }
}
