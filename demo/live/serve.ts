import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { forBoth, withBothChains } from '../both-chains.js';
import { causeFault } from '../fault.js';
import { driveLoad, type Load } from '../load.js';
import { perVariant } from '../topology.js';
import { createLiveApp } from './app.js';
import { Board } from './board.js';

const HOST = '127.0.0.1';

/** Keeps two fresh chains under load and serves the page, until the load is over or `stopping` aborts. */
export function serveLivePage(
  load: Pick<Load, 'perSecond' | 'durationMs'>,
  stopping: AbortSignal,
  onListening: (url: string) => void,
): Promise<void> {
  return withBothChains(stopping, async ({ chains, urls, signal }) => {
    const recordings = perVariant((variant) => chains[variant].recording);
    // Half a gap early, so that a request never falls on the edge between two seconds.
    const board = new Board(recordings, load.perSecond, Date.now() - 500 / load.perSecond);
    const app = createLiveApp(board, (fault) => forBoth((variant) => causeFault(urls[variant].inventory, fault)));
    const server = app.listen(0, HOST);
    const refreshing = setInterval(() => board.refresh(Date.now()), 1_000);
    try {
      await Promise.all([
        forBoth((variant) => driveLoad(urls[variant].web, { ...load, signal })),
        once(server, 'listening').then(() => onListening(`http://${HOST}:${(server.address() as AddressInfo).port}/`)),
      ]);
    } finally {
      clearInterval(refreshing);
      server.close().closeAllConnections();
    }
  });
}
