import type { Account } from '../live/view.js';
import { quotient } from '../words.js';
import { element } from './dom.js';

const ADVICE_SHOWN = 3;

const row = (tag: 'th' | 'td', cells: readonly (string | number)[]): HTMLElement =>
  element('tr', '', ...cells.map((cell) => element(tag, '', String(cell))));

/** The gist of `stormbrake explain` on one side's traces. */
export function verdict({ report, reportText }: Account): HTMLElement[] {
  if (report.traces === 0) return [element('p', 'caption', 'No request has finished yet.')];
  const edges = report.edges
    .toSorted((a, b) => b.from.localeCompare(a.from))
    .map(({ from, to, calls, attempts, rescued }) =>
      row('td', [`${from} → ${to}`, calls, attempts, quotient(attempts, calls), rescued]),
    );
  return [
    element('p', 'finding', reportText.split('\n', 1)[0]),
    element('table', 'edges', row('th', ['', 'calls', 'attempts', 'ratio', 'rescued']), ...edges),
    element('ol', 'advice', ...report.advice.slice(0, ADVICE_SHOWN).map((line) => element('li', '', line))),
  ];
}
