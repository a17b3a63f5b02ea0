import type UPlot from 'uplot';
import type { FaultView, State } from '../live/view.js';
import { element } from './dom.js';
import type { Panel } from './panels.js';

declare const uPlot: typeof UPlot;

const HEIGHT = 150;
/** The axis is this long from the start, so the lines do not shrink as they grow. */
const FIRST_SECONDS = 20;

const cssColour = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const clock = (seconds: number): string => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}`;

/** One panel, with both sides on the same axes. All panels share one cursor. */
export class Chart {
  readonly #plot: UPlot;
  readonly #readouts: HTMLElement[];
  #faults: readonly FaultView[] = [];

  constructor(
    parent: HTMLElement,
    private readonly panel: Panel,
  ) {
    const { title, caption, lines, unit, top } = panel;
    this.#readouts = lines.map(() => element('b', ''));
    const keys = lines.map(({ label, colour, dashed }, index) =>
      element('span', `key ${colour}${dashed ? ' dashed' : ''}`, `${label} `, this.#readouts[index]),
    );
    const frame = element('div', 'plot');
    parent.append(
      element(
        'figure',
        'card',
        element('h3', '', title),
        element('p', 'caption', caption),
        frame,
        element('p', 'keys', ...keys),
      ),
    );

    const font = `11px ${getComputedStyle(document.body).fontFamily}`;
    const axis = { stroke: cssColour('muted'), font, ticks: { show: false }, gap: 4 };
    const options: UPlot.Options = {
      width: frame.clientWidth,
      height: HEIGHT,
      padding: [8, 12, 0, 0],
      legend: { show: false },
      cursor: { y: false, sync: { key: 'all' }, drag: { x: false, y: false } },
      scales: {
        x: { time: false, range: (_plot, from, to) => [from ?? 0, Math.max(to ?? 0, FIRST_SECONDS)] },
        y: { range: (_plot, _least, most) => [0, 1.05 * Math.max(top, most ?? 0)] },
      },
      axes: [
        {
          ...axis,
          size: 22,
          grid: { show: false },
          incrs: [5, 10, 15, 30],
          values: (_plot, ticks) => ticks.map(clock),
        },
        {
          ...axis,
          size: 40,
          space: 26,
          grid: { stroke: cssColour('line'), width: 1 },
          values: (_plot, ticks) => ticks.map((tick) => `${tick}${unit}`),
        },
      ],
      series: [
        {},
        ...lines.map(({ colour, dashed }) => ({
          stroke: cssColour(colour),
          // Wider underneath, so that both sides show where they agree.
          width: dashed ? 1.5 : colour === 'stock' ? 3.5 : 2,
          dash: dashed ? [5 * devicePixelRatio, 4 * devicePixelRatio] : [],
          points: { show: false },
        })),
      ],
      hooks: { drawClear: [(plot) => this.#shadeFaults(plot)], setCursor: [(plot) => this.#readOut(plot)] },
    };
    this.#plot = new uPlot(options, [[], ...lines.map(() => [])], frame);
    new ResizeObserver(() => this.#plot.setSize({ width: frame.clientWidth, height: HEIGHT })).observe(frame);
  }

  show({ timeline, faults }: State): void {
    this.#faults = faults;
    // A value describes a whole second, so it is drawn in the middle of it.
    const middles = timeline.seconds.map((second) => second + 0.5);
    this.#plot.setData([middles, ...this.panel.lines.map((line) => line.values(timeline))]);
    this.#readOut(this.#plot);
  }

  #shadeFaults(plot: UPlot): void {
    const { ctx, bbox } = plot;
    const x = (seconds: number): number =>
      Math.min(bbox.left + bbox.width, Math.max(bbox.left, plot.valToPos(seconds, 'x', true)));
    // uPlot remembers the styles that it last set.
    ctx.save();
    ctx.fillStyle = cssColour('fault')();
    for (const { fromSeconds, toSeconds } of this.#faults) {
      ctx.fillRect(x(fromSeconds), bbox.top, x(toSeconds) - x(fromSeconds), bbox.height);
    }
    ctx.restore();
  }

  /** The values under the cursor, or else the newest. */
  #readOut({ data, cursor }: UPlot): void {
    for (const [index, readout] of this.#readouts.entries()) {
      const value = data[index + 1]?.[cursor.idx ?? data[0].length - 1];
      readout.textContent = typeof value === 'number' ? value.toFixed(this.panel.digits) + this.panel.unit : '-';
    }
  }
}
