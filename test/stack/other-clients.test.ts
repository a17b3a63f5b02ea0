// Clients that we did not write, each at its own defaults but for being told to retry.
import express from 'express';
import got from 'got';
import ky from 'ky';
import { rateLimit } from 'stormbrake/express';
import { listen, until } from '../support/server.js';
import { program, run } from './programs.js';

const URLLIB3 = `
import sys, urllib3
pool = urllib3.PoolManager(retries=urllib3.Retry(total=2))
for url in sys.argv[1:]:
    assert pool.request("GET", url).status == 200`;

const inTurn = (get) => async (urls) => {
  for (const url of urls) await get(url);
};

const CLIENTS = {
  got: inTurn((url) => got(url)),
  ky: inTurn((url) => ky(url).text()),
  curl: (urls) => run(program('curl'), ['-q', '--silent', '--fail', '--noproxy', '*', '--retry', '2', ...urls]),
  urllib3: (urls) => run(program('python'), ['-c', URLLIB3, ...urls]),
};

/** `log` has each answer to /: when its request came, its status and its Retry-After. */
async function serve(policy) {
  const log: any[] = [];
  const held: any[] = [];
  const app = express().use((req, res, next) => {
    const atMs = performance.now();
    res.on(
      'finish',
      () => req.path === '/' && log.push({ atMs, status: res.statusCode, wait: res.get('Retry-After') }),
    );
    next();
  });
  app.use(rateLimit({ limit: 1, ...policy }), (req, res) => (req.path === '/hold' ? held.push(res) : res.end()));
  return { ...(await listen(app)), log, held };
}

function expectOneWait(log) {
  expect(log.map(({ status }) => status)).toEqual([429, 200]);
  // Timers may fire a millisecond early.
  expect(log[1].atMs - log[0].atMs).toBeGreaterThan(Number(log[0].wait) * 1000 - 5);
}

describe.each(Object.entries(CLIENTS))('%s', (_name, fetchAll) => {
  test('waits once for each kind of rate, as long as it was told, and that is enough', async () => {
    const shapes = ['token-bucket', 'sliding-window', 'fixed-window'].map(async (algorithm) => {
      // Longer than any of their own backoffs, and no whole number of seconds.
      const { url, log } = await serve({ algorithm, windowMs: 3400 });
      await fetchAll([`${url}/first`, url]);
      await until(() => log.length === 2);
      expectOneWait(log);
    });
    await Promise.all(shapes);
  }, 60_000);

  test('waits for a slot', async () => {
    const { url, log, held } = await serve({ algorithm: 'concurrency' });
    const holder = got(`${url}/hold`);
    await until(() => held.length === 1);
    const fetching = fetchAll([url]);
    await until(() => log.length === 1, 50_000);
    held[0].end();
    await Promise.all([holder, fetching, until(() => log.length === 2)]);
    expectOneWait(log);
  }, 60_000);
});
