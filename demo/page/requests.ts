import type { Choice, EpisodeView, Waterfalls } from '../live/view.js';
import { TITLE, VARIANTS } from '../topology.js';
import { duration } from '../words.js';
import { element, find, read, redraw } from './dom.js';
import { lengthMs, waterfall } from './waterfall.js';

/** The row of user requests, and the waterfalls of the chosen one. */
export class Requests {
  #episode: EpisodeView | undefined;
  #picked: number | undefined;

  constructor(private readonly onError: (error: Error) => void) {}

  pick(index: number): void {
    this.#picked = index;
    if (this.#episode) this.show(this.#episode).catch(this.onError);
  }

  async show(episode: EpisodeView): Promise<void> {
    if (episode.fromSeconds !== this.#episode?.fromSeconds) this.#picked = undefined;
    this.#episode = episode;
    const index = this.#chosen(episode);

    const strip = find('#choices');
    const hadFocus = strip.contains(document.activeElement);
    redraw(strip, [episode.choices, index], () => episode.choices.map((choice) => this.#button(choice, index)));
    if (hadFocus && !strip.contains(document.activeElement)) {
      strip.querySelector<HTMLElement>('[aria-pressed=true]')?.focus({ preventScroll: true });
    }

    const rows = index === undefined ? { stock: [], stormbrake: [] } : await read<Waterfalls>(`/waterfalls/${index}`);
    // A later click may have been answered first.
    if (!rows || index !== this.#chosen(this.#episode)) return;
    const axisMs = Math.max(lengthMs(rows.stock), lengthMs(rows.stormbrake));
    for (const variant of VARIANTS) {
      redraw(find(`#waterfalls .${variant} .body`), [rows[variant], axisMs], () => waterfall(rows[variant], axisMs));
    }
  }

  /** Until the user picks, the request a quarter of the way into the fault, whatever became of it. */
  #chosen({ choices, fromSeconds, toSeconds }: EpisodeView): number | undefined {
    const quarterMs = 250 * (toSeconds - fromSeconds);
    return this.#picked ?? choices.find((choice) => choice.intoFaultMs >= quarterMs)?.index;
  }

  #button(choice: Choice, chosen: number | undefined): HTMLElement {
    const button = element('button', 'choice', ...VARIANTS.map((variant) => element('i', choice[variant])));
    const endings = VARIANTS.map((variant) => `${TITLE[variant]} ${choice[variant]}`);
    button.title = `${duration(choice.intoFaultMs)} into the fault: ${endings.join(', ')}`;
    button.setAttribute('aria-pressed', String(choice.index === chosen));
    button.addEventListener('click', () => this.pick(choice.index));
    return button;
  }
}
