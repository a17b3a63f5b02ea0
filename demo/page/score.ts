import type { Account, EpisodeView } from '../live/view.js';
import { TITLE, VARIANTS } from '../topology.js';
import { duration, percent, quotient } from '../words.js';
import { element } from './dom.js';

const came = ({ users }: Account): number => users.served + users.failed + users.waiting;

/** A figure, and the count behind it. */
const TILES: Record<string, (account: Account) => [string, string]> = {
  "Inventory's requests for each user": (account) => [
    quotient(account.requestsAtInventory, came(account)),
    `${account.requestsAtInventory} during the fault`,
  ],
  "Inventory's busiest second": ({ busiestSecond }) => [`${busiestSecond}`, 'requests'],
  'Users served, of those who came': (account) => [
    percent(account.users.served, came(account)),
    account.users.waiting > 0
      ? `${account.users.waiting} still waiting`
      : `${account.users.served} of ${came(account)}`,
  ],
  'Median wait for an answer': ({ servedMedianMs, failedMedianMs }) => [
    duration(servedMedianMs),
    failedMedianMs === null ? 'no errors' : `${duration(failedMedianMs)} for an error`,
  ],
};

export function score(episode: EpisodeView | null): HTMLElement[] {
  return Object.entries(TILES).map(([title, read]) => {
    const sides = VARIANTS.map((variant) => {
      const [figure, detail] = episode ? read(episode[variant]) : ['-', 'no fault yet'];
      return element(
        'div',
        variant,
        element('span', 'side', TITLE[variant]),
        element('b', '', figure),
        element('small', '', detail),
      );
    });
    return element('div', 'card tile', element('h3', '', title), element('div', 'figures', ...sides));
  });
}
