import express from 'express';
import { errorHandler } from 'stormbrake/express';
import request from 'supertest';
import { markCallFailure } from '../../src/context/call-failure.js';
import { listen } from '../support/server.js';

const failure = (fields) =>
  markCallFailure(new Error('GET http://internal.example/?token=SECRET failed'), {
    attempts: 1,
    mayHaveRun: true,
    ...fields,
  });

async function answer(handler) {
  const app = express().use(handler, errorHandler());
  app.use((error, _req, res, _next) => (res.headersSent ? res.end('passed on') : res.status(500).send(error.message)));
  return request((await listen(app)).url).post('/');
}

test.each([
  ['terminal', 'terminal', 502, undefined],
  ['attempts', 'transient', 502, 'false'],
  ['budget', 'network', 502, 'false'],
  ['unsafe-write', 'timeout', 504, 'false'],
  ['deadline', undefined, 504, 'false'],
  ['deadline', 'throttled', 503, 'false'],
  ['server-said-no', 'overloaded', 503, 'false'],
  ['route-down', 'network', 503, 'false'],
  ['queue-full', undefined, 503, 'false'],
  ['shutdown', undefined, 503, undefined],
  ['aborted', 'aborted', 502, undefined],
])('a call stopped by %s after %s becomes %i', async (reason, attemptClass, status, shouldRetry) => {
  const response = await answer((_req, _res, next) => next(failure({ reason, class: attemptClass })));
  expect(response.status).toBe(status);
  expect(response.body.status).toBe(status);
  expect(response.headers['x-should-retry']).toBe(shouldRetry);
  expect(response.headers['retry-after']).toBeUndefined();
  expect(JSON.stringify([response.headers, response.text])).not.toMatch(/SECRET|internal/);
});

test.each([
  [1200.5, '2', '1201'],
  [1e30, '999999999999999', '999999999999999'],
])('passes a wait of %d ms on, rounded up', async (retryAfterMs, seconds, milliseconds) => {
  const { headers } = await answer((_req, _res, next) =>
    next(failure({ reason: 'deadline', class: 'throttled', retryAfterMs })),
  );
  expect(headers).toMatchObject({
    'retry-after': seconds,
    'retry-after-ms': milliseconds,
    'cache-control': 'no-store',
  });
});

test("drops a dependency's refusal and encoding that the handler had copied", async () => {
  const { headers, body } = await answer((_req, res, next) => {
    res.set({ 'Stormbrake-Refused': 'quota;call="c-1"', 'Content-Encoding': 'gzip' });
    next(failure({ reason: 'attempts', class: 'throttled' }));
  });
  expect(headers).not.toHaveProperty('stormbrake-refused');
  expect(body.status).toBe(503);
});

test('passes on other errors, and any error once the answer has begun', async () => {
  expect((await answer((_req, _res, next) => next(new Error('a bug')))).text).toBe('a bug');
  const late = await answer((_req, res, next) => {
    res.type('text').flushHeaders();
    next(failure({ reason: 'attempts' }));
  });
  expect(late.text).toBe('passed on');
});
