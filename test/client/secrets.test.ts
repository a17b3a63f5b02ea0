import { inspect } from 'node:util';
import { createClient } from 'stormbrake';
import { closedPort, failure, hang, quick, script } from '../support/script.js';
import { useTelemetry } from '../support/telemetry.js';

const telemetry = useTelemetry();
const withSecrets = (url) => `${url.replace('//', '//user:SECRET1@')}/path?api_key=SECRET2&SECRET3#SECRET4`;
const headers = { authorization: 'Bearer SECRET5', cookie: 'id=SECRET6' };
const scripted = (step) => async () => (await script(step)).url;

test.each([
  ['a terminal status', scripted(404), {}],
  ['exhausted attempts', scripted(503), {}],
  ['a body that does not parse', scripted(200), { responseType: 'json' }],
  ['a refused connection', closedPort, {}],
  ['a timeout', scripted(hang), { context: { attemptTimeoutMs: 20 } }],
  ['an abort', scripted(hang), { signal: AbortSignal.abort() }],
  ['an invalid URL', async () => 'http://bad host', {}],
  ['an unknown got option', closedPort, { nonsense: true }],
  ['a bad context', closedPort, { context: { priority: 'urgent' } }],
])('no secret shows after %s', async (_name, address, options) => {
  const url = withSecrets(await address());
  const error = await failure(
    createClient(quick).post(url, { headers, json: { card: 'SECRET7' }, context: { retryWrites: true }, ...options }),
  );
  const labels = await Promise.all(
    ['stormbrake.client.calls', 'http.client.request.duration'].map((name) => telemetry.points(name)),
  );
  const spans = telemetry.spans.map(({ name, attributes, events, status }) => ({ name, attributes, events, status }));
  const shown = [
    inspect(error, { depth: 10 }),
    JSON.stringify(error),
    error.stack,
    inspect(error.firstError),
    JSON.stringify([spans, labels]),
  ];
  expect(shown.join('\n')).not.toContain('SECRET');
  expect(error.reason).toBeDefined();
});

test('nor after json() fails to parse a success', async () => {
  const error = await failure(createClient()(withSecrets((await script(200)).url), { headers }).json());
  expect(error.name).toBe('ParseError');
  expect(inspect(error) + JSON.stringify(error)).not.toContain('SECRET');
});

test('the error still says where, and its options can still be read', async () => {
  const { url } = await script(404);
  const error = await failure(createClient()(`${url}/path?api_key=SECRET`, { headers }));
  expect(error.message).toContain(`${url}/path?api_key=REDACTED`);
  expect(error.options.headers.authorization).toBe(headers.authorization);
});
