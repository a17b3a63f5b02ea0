import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { jest } from '@jest/globals';
import express from 'express';
import { createClient } from 'stormbrake';
import { loadPolicy } from 'stormbrake/config';
import { guard, rateLimit } from 'stormbrake/express';
import request from 'supertest';
import { scratchFile } from '../support/scratch.js';
import { listen, until } from '../support/server.js';

const text = (limit, maxAttempts = 1, name = 'api') =>
  `client: { maxAttempts: ${maxAttempts}, backoff: { baseMs: 1 } }\nquotas: { ${name}: { limit: ${limit}, windowMs: 1 day } }`;

let warn;
beforeEach(() => {
  warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
});
afterEach(() => warn.mockRestore());

async function service() {
  const file = scratchFile('p.yaml', text(2));
  const policy = loadPolicy(file);
  const client = policy.live(({ client }) => createClient(client));
  const app = express()
    .use(policy.live((now) => guard(now.guard)))
    .get(
      '/',
      policy.live(({ quota }) => rateLimit(quota('api'))),
      (_req, res) => res.sendStatus(200),
    );
  const { url } = await listen(app);
  const failing = await listen((_req, res) => res.writeHead(500).end());
  return {
    file,
    policy,
    client,
    url,
    attempts: () => client.get(failing.url).catch((error) => error.attempts),
    async statuses(count) {
      const statuses: number[] = [];
      while (statuses.length < count) statuses.push((await request(url).get('/')).status);
      return statuses;
    },
  };
}

test('a new limit takes effect in a running service, and what was spent stays spent', async () => {
  const { file, policy, client, statuses } = await service();
  const before = client.valueOf();
  expect(await statuses(3)).toEqual([200, 200, 429]);
  writeFileSync(file, text(3));
  expect(policy.reload()).toBeUndefined();
  expect(await statuses(2)).toEqual([200, 429]);
  expect(policy.quota('api').limit).toBe(3);
  // Its section did not change, so it keeps its budgets and what it has learned.
  expect(client.valueOf()).toBe(before);
});

test('a live client follows its section', async () => {
  const { file, policy, attempts, client, url } = await service();
  expect(await attempts()).toBe(1);
  writeFileSync(file, text(2, 3));
  policy.reload();
  expect(await attempts()).toBe(3);
  expect(await client(url).text()).toBe('OK');
});

test('a live limiter on a route still says that the handler did not run', async () => {
  const { url, statuses } = await service();
  await statuses(2);
  await request(url).get('/').expect(429).expect('Stormbrake-Refused', 'quota');
});

test.each([
  [/p\.yaml:2: "quotas\.api\.limit" is 'many'/, (file) => writeFileSync(file, text('many', 3))],
  [/There is no quota "api"/, (file) => writeFileSync(file, text(9, 3, 'renamed'))],
  [/The file is empty/, (file) => writeFileSync(file, '')],
  [/ENOENT/, (file) => rmSync(file)],
])('a bad reload changes nothing: %s', async (message, spoil) => {
  const { file, policy, attempts, statuses } = await service();
  spoil(file);
  expect(policy.reload()?.message).toMatch(message);
  expect(warn).toHaveBeenCalledWith(expect.stringMatching(message), { code: 'ERR_STORMBRAKE_POLICY' });
  expect([await attempts(), await statuses(3), policy.client.maxAttempts]).toEqual([1, [200, 200, 429], 1]);
});

test("an error in the application's own builder also keeps the last good policy", async () => {
  const { file, policy, attempts } = await service();
  policy.live(({ quota }) => rateLimit({ ...quota('api'), cost: 2 }));
  writeFileSync(file, text(1, 3));
  expect(policy.reload()?.message).toMatch(/could not be applied: .*"cost" is 2/);
  expect(await attempts()).toBe(1);
});

test('watch() sees a file that is rewritten, and one that is replaced', async () => {
  const { file, policy } = await service();
  const errors: unknown[] = [];
  const stop = policy.watch((error) => errors.push(error));
  try {
    writeFileSync(file, text('many'));
    await until(() => errors.length > 0);
    writeFileSync(`${file}.new`, text(7));
    renameSync(`${file}.new`, file);
    await until(() => policy.quota('api').limit === 7);
    expect([errors[0], errors.at(-1)]).toEqual([expect.objectContaining({ name: 'PolicyError' }), undefined]);
  } finally {
    stop();
  }
});
