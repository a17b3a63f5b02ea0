import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'stormbrake';
import { failure, quick, reply, script } from '../support/script.js';

function collecting(options = {}) {
  const letters = [];
  const onExhausted = async (letter) => void letters.push(await sleep(5, letter));
  return { letters, client: createClient({ ...quick, onExhausted, ...options }) };
}

test('a letter survives JSON, holds no credential, and replays under the same key', async () => {
  const { url, requests } = await script(500, 500, 200);
  const { client, letters } = collecting();
  const headers = {
    authorization: 'Bearer SECRET',
    'x-api-key': 'SECRET',
    'x-auth-token': 'SECRET',
    'x-author': 'ann',
  };
  const target = `${url.replace('//', '//u:SECRET@')}/orders?pageToken=2&accessToken=SECRET&X-Amz-Signature=SECRET`;
  await failure(client.post(target, { headers, json: { n: 1 } }));

  expect(JSON.stringify(letters)).not.toContain('SECRET');
  const [letter] = JSON.parse(JSON.stringify(letters));
  expect(letter).toMatchObject({ reason: 'unsafe-write', mayHaveRun: true, url: `${url}/orders?pageToken=2` });
  expect(letter.omitted).toEqual(expect.arrayContaining(['userinfo', 'query:accessToken', 'header:authorization']));

  // Replaying a key that we made up is still no proof that the server honours it.
  const replay = client(letter.url, { method: letter.method, headers: letter.headers, body: letter.body });
  expect((await failure(replay)).reason).toBe('unsafe-write');
  const sent = { 'idempotency-key': letter.idempotencyKey, 'content-type': 'application/json', 'x-author': 'ann' };
  expect(requests).toMatchObject(Array(2).fill({ method: 'POST', body: '{"n":1}', headers: sent }));
});

test('is made once for a call that gave up, and not for a terminal or an aborted one', async () => {
  const { client, letters } = collecting();
  await failure(client((await script(404)).url));
  await failure(client((await script(200)).url, { signal: AbortSignal.abort() }));
  expect(letters).toEqual([]);
  await failure(client((await script(503)).url));
  await client((await script(503)).url, { throwHttpErrors: false });
  await failure(text(client.stream((await script(503)).url)));
  expect(letters.map(({ attempts }) => attempts)).toEqual([4, 4, 1]);
});

test('describes the first request, not where a redirect led, and says when the body is gone', async () => {
  const { client, letters } = collecting();
  const { url } = await script(reply(303, { location: '/result' }), 503);
  await failure(client.post(`${url}/start`, { body: Readable.from(['data']) }));
  expect(letters).toMatchObject([{ method: 'POST', url: `${url}/start`, body: undefined, omitted: ['body'] }]);
});

test.each([true, false])('a hook that throws loses neither error (throwHttpErrors: %p)', async (throwHttpErrors) => {
  const storeDown = new Error('store down');
  const client = createClient({ ...quick, onExhausted: () => Promise.reject(storeDown) });
  const error = await failure(client((await script(503)).url, { throwHttpErrors }));
  expect(error).toMatchObject({ name: 'HTTPError', reason: 'attempts', onExhaustedError: storeDown });
});

test('a hook whose own call gives up is not called again for it', async () => {
  const { url, requests } = await script(503);
  const client = createClient({ maxAttempts: 1, onExhausted: () => client.put(`${url}/store`) });
  expect((await failure(client(url))).onExhaustedError).toMatchObject({ reason: 'attempts' });
  expect(requests).toHaveLength(2);
});
