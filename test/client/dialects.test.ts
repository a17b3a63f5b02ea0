import { readFileSync } from 'node:fs';
import { jest } from '@jest/globals';
import { createClient } from 'stormbrake';
import { script } from '../support/script.js';

const cases = JSON.parse(readFileSync(new URL('../fixtures/server-hints.json', import.meta.url), 'utf8'));

afterEach(() => jest.restoreAllMocks());

test.each(cases)('$id: $note', async ({ now, status, headers, body, expect: expected }) => {
  jest.spyOn(Date, 'now').mockReturnValue(Date.parse(now));
  const { url } = await script((_req, res) => {
    res.sendDate = false;
    res.writeHead(status, headers).end(body && JSON.stringify(body));
  });
  // With one attempt allowed, a retryable failure stops for `attempts`, and no wait is slept.
  const { reason, retryAfterMs } = await createClient({ maxAttempts: 1 })(url).catch((error) => error);
  expect({ retry: reason === 'attempts', waitMs: retryAfterMs ?? null }).toEqual(expected);
});
