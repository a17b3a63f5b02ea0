import got from 'got';
import { createClient } from 'stormbrake';
import { failure, script } from '../support/script.js';

test.each([
  [{ deadlineMs: 0 }, 'option "deadlineMs" is 0, but it must be a number of milliseconds from 1 to 2147483647'],
  [{ attemptTimeoutMs: '5s' }, `option "attemptTimeoutMs" is '5s'`],
  [{ maxAttempts: 1.5 }, 'option "maxAttempts" is 1.5, but it must be a whole number of at least 1'],
  [
    { backoff: { jitter: 'none' } },
    `"backoff.jitter" is 'none', but it must be one of 'decorrelated', 'full', 'equal'`,
  ],
  [
    { backoff: { baseMs: 30_000 } },
    '"backoff.baseMs" is 30000, but it must be at most backoff.capMs, which is 20000 by default',
  ],
  [{ budget: { cap: -1 } }, 'option "budget.cap" is -1'],
  [{ retryWrites: 'yes' }, `is 'yes', but it must be true, false or 'throttled'`],
  [{ caller: 'a\r\nb' }, 'option "caller"'],
  [{ prefixUrl: 'http://a' }, `option "prefixUrl" is got's own. Write createClient().extend({ prefixUrl: ... })`],
  [{ destinations: { 'api.example.com': {} } }, '"destinations.api.example.com" must have an "origin"'],
  [{ destinations: { api: { origin: 'https://a.example/v1' } } }, 'must be an origin with no path'],
  [
    { destinations: { 'https://a.example': {}, api: { origin: 'https://A.example:443' } } },
    'but so has "https://a.example"',
  ],
  [{ shutdown: {} }, 'must be an AbortSignal'],
])('createClient(%j) throws by name', (options, message) => {
  expect(() => createClient(options)).toThrow(message);
});

test.each([
  ['calculateDelay', { calculateDelay: () => 1 }],
  ['noise', { noise: 5 }],
])("got's retry.%s is refused, however it is given", async (name, retry) => {
  const { url, requests } = await script(200);
  const message = `"retry.${name}"`;
  expect(() => createClient().extend({ retry })).toThrow(message);
  expect((await failure(createClient()(url, { retry }))).message).toContain(message);
  expect((await failure(got.extend({ retry }).extend(createClient())(url))).message).toContain(message);
  expect(requests).toHaveLength(0);
});

test("a bad context fails the call; the application's own keys are left alone", async () => {
  const { url, requests } = await script(200);
  const error = await failure(createClient()(url, { context: { deadlineMs: -5 } }));
  expect(error).toMatchObject({ code: 'ERR_STORMBRAKE_OPTION', reason: 'terminal', attempts: 0 });
  await createClient()(url, { context: { priority: 'bulk', attemptTimeoutMs: 200_000, user: 7 } });
  expect(requests).toMatchObject([{ headers: { 'stormbrake-priority': 'bulk' } }]);
});

test.each([
  [{ store: new URL('redis://user:hunter2@cache') }, "is the URL 'redis://REDACTED:REDACTED@cache'"],
  [{ store: { host: 'cache', password: 'hunter2' } }, "is an object with the keys [ 'host', 'password' ]"],
  [{ store: ['redis://user:hunter2@cache'] }, "is [ 'redis://REDACTED:REDACTED@cache' ]"],
])('a wrong value that holds a password does not show it: %#', (options, shown) => {
  expect(() => createClient(options)).toThrow(shown);
  expect(() => createClient(options)).not.toThrow('hunter2');
});
