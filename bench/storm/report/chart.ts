import { init } from 'echarts';
import type { Case } from '../case.js';
import { CONTENDERS } from '../contenders.js';
import type { Result } from '../results.js';
import { caseId } from '../scenarios/index.js';
import { format } from './sheet.js';
import { rowsOf } from './summary.js';

/** Load is shown beside what it bought, since either can be won by giving up the other. */
const PANELS = [
  { id: 'restart/503', key: 'load', title: 'Restart: requests a call', better: 'lower' },
  { id: 'restart/503', key: 'rescued', title: 'Restart: calls rescued', better: 'higher' },
  { id: 'chain/503', key: 'load', title: 'Chain: leaf requests a call', better: 'lower' },
  { id: 'chain/503', key: 'after', title: 'Chain: served in the 3 s after', better: 'higher' },
  { id: 'overload/surge', key: 'goodput', title: 'Overload: goodput', better: 'higher' },
  { id: 'metastable/freeze', key: 'goodput', title: 'Metastable: goodput', better: 'higher' },
  { id: 'quota/fixed', key: 'served', title: 'Quota: calls finished', better: 'higher' },
  { id: 'quota/fixed', key: 'refusals', title: 'Quota: 429s for each success', better: 'lower' },
  { id: 'outage/503', key: 'rescued', title: '10 s outage: calls rescued', better: 'higher' },
  { id: 'outage/503', key: 'failMs', title: 'The price: time for a doomed call to fail', better: 'lower' },
];

const PANEL_WIDTH = 440;
const PANEL_HEIGHT = 260;
const COLOUR = { subject: '#0b7285', half: '#66b8c7', peer: '#adb5bd' };

/** A grid of bar charts as SVG, with a panel for each of the chosen figures that was measured. */
export function chart(cases: readonly Case[], results: readonly Result[]): string {
  const panels = PANELS.flatMap(({ id, key, title, better }) => {
    const theCase = cases.find((candidate) => caseId(candidate) === id);
    const column = theCase?.columns.find((candidate) => candidate.key === key);
    if (!theCase || !column) return [];
    const bars = rowsOf(theCase, results).flatMap(({ contender, figures }) => {
      const value = figures?.[key];
      return typeof value === 'number' ? [{ contender, value, label: format(column, value) }] : [];
    });
    return bars.length > 0 ? [{ title, better, bars, max: column.unit === '%' ? 100 : 'dataMax' }] : [];
  });
  const corner = (index: number) => ({ left: (index % 2) * PANEL_WIDTH, top: (index >> 1) * PANEL_HEIGHT });

  const height = Math.max(1, Math.ceil(panels.length / 2)) * PANEL_HEIGHT;
  const drawing = init(null, null, { renderer: 'svg', ssr: true, width: 2 * PANEL_WIDTH, height });
  drawing.setOption({
    animation: false,
    backgroundColor: '#fff',
    title: panels.map(({ title, better }, index) => ({
      text: title,
      subtext: `${better} is better`,
      left: corner(index).left + 10,
      top: corner(index).top + 8,
      itemGap: 4,
      textStyle: { fontSize: 14 },
    })),
    grid: panels.map((_, index) => ({
      left: corner(index).left + 160,
      top: corner(index).top + 52,
      width: PANEL_WIDTH - 225,
      height: PANEL_HEIGHT - 66,
    })),
    xAxis: panels.map(({ max }, gridIndex) => ({ gridIndex, show: false, max })),
    yAxis: panels.map(({ bars }, gridIndex) => ({
      gridIndex,
      type: 'category',
      inverse: true,
      axisLabel: { interval: 0 },
      data: bars.map((bar) => bar.contender),
    })),
    series: panels.map(({ bars }, index) => ({
      type: 'bar',
      xAxisIndex: index,
      yAxisIndex: index,
      barMaxWidth: 16,
      // Goodput can pass 100%, since capacity is a mean.
      clip: false,
      data: bars.map(({ contender, value, label }) => ({
        value,
        itemStyle: { color: COLOUR[CONTENDERS[contender].side] },
        label: { show: true, position: 'right', formatter: label },
      })),
    })),
  });
  const svg = drawing.renderToSVGString();
  drawing.dispose();
  return svg;
}
