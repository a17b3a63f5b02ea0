import { driveLoad } from '../../demo/load.js';
import { listen, until } from '../support/server.js';

test('load keeps coming while nothing is answered, and every visit is reported', async () => {
  const held: any[] = [];
  const { url } = await listen((_req, res) => held.push(res));
  const visits: any[] = [];
  const { signal } = new AbortController();
  const load = driveLoad(url, { perSecond: 100, durationMs: 100, signal, onVisit: (visit) => visits.push(visit) });

  await until(() => held.length === 10);
  for (const [index, res] of held.entries()) res.writeHead(index < 3 ? 503 : 200, { 'x-trace-id': 'abc' }).end();
  await load;

  expect(visits.filter((visit) => visit.served)).toHaveLength(7);
  expect(visits.map((visit) => visit.traceId)).toEqual(Array(10).fill('abc'));
});

test('an abort stops the load and hangs up on open requests', async () => {
  let open = 0;
  const { url } = await listen((_req, res) => {
    open++;
    res.on('close', () => open--);
  });
  const stop = new AbortController();
  const load = driveLoad(url, { perSecond: 20, durationMs: 10_000, signal: stop.signal, onVisit() {} });
  await until(() => open > 0);
  stop.abort();

  await expect(load).rejects.toMatchObject({ name: 'AbortError' });
  await until(() => open === 0);
});
