import express from 'express';
import { createClient, detach } from 'stormbrake';
import { errorHandler, guard } from 'stormbrake/express';
import request from 'supertest';
import { failure, hang, quick, reply, script } from '../support/script.js';
import { listen, until } from '../support/server.js';

/** A guarded service whose handler is given a client. */
function service(handle, guardOptions = {}) {
  const client = createClient(quick);
  const handler = (req, res, next) => handle(client, res, req).then(() => res.headersSent || res.send('ok'), next);
  return listen(express().use(guard(guardOptions), handler, errorHandler()));
}

test('in a chain of three, only the service next to the fault retries', async () => {
  const leaf = await script(503);
  let { url } = leaf;
  for (let hop = 0; hop < 3; hop++) {
    const next = url;
    ({ url } = await service((client) => client.get(next)));
  }
  expect(await failure(createClient(quick).get(url))).toMatchObject({ reason: 'server-said-no', attempts: 1 });
  expect(leaf.requests).toHaveLength(4);
});

test.each([
  ['a call that gave up, then a 5xx of its own', 503, 500, 'false'],
  ['a call that gave up, then a fallback', 503, 200, undefined],
  ['a terminal answer, then a 5xx', 404, 500, undefined],
])('"do not retry" after %s', async (_name, leafStatus, status, expected) => {
  const leaf = await script(leafStatus);
  const { server } = await service((client, res) => client.get(leaf.url).catch(() => res.sendStatus(status)));
  expect((await request(server).get('/')).headers['x-should-retry']).toBe(expected);
});

test.each([
  ['a first attempt', {}, 4],
  ['a retry of a fault', { 'stormbrake-attempt': '2' }, 1],
  [
    'a retry after a refusal, for which no handler has run',
    { 'stormbrake-attempt': '2', 'stormbrake-after': 'refusal' },
    4,
  ],
])('while serving %s, a failing call makes its attempts', async (_name, headers, attempts) => {
  const leaf = await script(503);
  const { server } = await service((client) => client.get(leaf.url));
  await request(server).get('/').set(headers);
  expect(leaf.requests).toHaveLength(attempts);
});

test('while serving a retry, a quota is still waited for', async () => {
  const leaf = await script(reply(429, { 'retry-after-ms': '5' }), 200);
  const { server } = await service((client) => client.get(leaf.url));
  await request(server).get('/').set('stormbrake-attempt', '2').expect(200);
});

test.each([
  ['bulk', {}, 'bulk'],
  ['critical', {}, undefined],
  ['critical', { trust: () => true }, 'critical'],
])('a claim of %s priority, with guard options %p, is passed on as %s', async (claimed, options, passed) => {
  const leaf = await script(200);
  const { server } = await service((client) => client.get(leaf.url), options);
  await request(server).get('/').set('stormbrake-priority', claimed).expect(200);
  expect(leaf.requests[0].headers['stormbrake-priority']).toBe(passed);
});

test('a deadline is inherited less a margin, and cuts a read', async () => {
  const leaf = await script(hang);
  const errors = [];
  const { server } = await service((client) => client.get(leaf.url).catch((error) => errors.push(error)));
  await request(server).get('/').set('stormbrake-deadline-ms', '1000');
  expect(Number(leaf.requests[0].headers['stormbrake-deadline-ms'])).toBeLessThanOrEqual(900);
  expect(errors).toMatchObject([{ reason: 'deadline', timer: 'inherited-deadline' }]);
});

test('an inherited deadline never cuts a write', async () => {
  const leaf = await script((_req, res) => setTimeout(() => res.end(), 1200));
  const { server } = await service((client) => client.post(leaf.url));
  await request(server).get('/').set('stormbrake-deadline-ms', '1000').expect(200);
});

test.each([
  ['in detach()', (call) => detach(call)],
  ['after the response', (call, res) => new Promise((resolve) => res.send('early').on('close', resolve)).then(call)],
])('work %s inherits nothing', async (_name, run) => {
  const leaf = await script(503, 200);
  const { server } = await service((client, res) => run(() => client.get(leaf.url), res));
  const claims = { 'stormbrake-attempt': '2', 'stormbrake-priority': 'bulk', 'stormbrake-deadline-ms': '2000' };
  await request(server).get('/').set(claims).expect(200);
  await until(() => leaf.requests.length === 2);
  const { headers } = leaf.requests[0];
  expect([headers['stormbrake-priority'], headers['stormbrake-deadline-ms']]).toEqual([undefined, '10000']);
});
