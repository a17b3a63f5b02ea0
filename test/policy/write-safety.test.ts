import { changesState, isWrite, mayHaveRun, mayResendWrite } from '../../src/policy/write-safety.js';

test.each([
  ['safe', ['GET', 'HEAD', 'OPTIONS', 'TRACE', 'QUERY'], false, false],
  ['idempotent', ['PUT', 'DELETE'], true, false],
  ['not idempotent', ['POST', 'PATCH'], true, true],
  ['unknown, so taken for writes', ['LOCK', 'PURGE', ''], true, true],
])('%s: %j', (_kind, methods, changes, write) => {
  for (const method of methods)
    expect([method, changesState(method), isWrite(method)]).toEqual([method, changes, write]);
});

const sent = { connected: true, refusedThisCall: false, throttled: false };

// The last column is for retryWrites false, 'throttled' and true.
test.each([
  ['a request that never connected did not run', { connected: false }, [false, false, false]],
  ['nor did one refused under its own id', { refusedThisCall: true }, [false, false, false]],
  ['a plain 429 is believed only on request', { throttled: true }, [true, false, false]],
  ['any other request may have run', {}, [true, true, true]],
])('%s', (_behaviour, change, expected) => {
  const settings = [false, 'throttled', true] as const;
  expect(settings.map((retryWrites) => mayHaveRun({ ...sent, ...change }, retryWrites))).toEqual(expected);
});

test.each([
  ['a write that did not run is resent with no key', false, 'none', [true, true, true]],
  ['a write that did not run is resent with our key', false, 'ours', [true, true, true]],
  ["the application's own key vouches for a resend", true, 'application', [true, true, true]],
  ['our key does only where the API is known to honour it', true, 'ours', [false, false, true]],
  ['with no key, a write that may have run is never resent', true, 'none', [false, false, false]],
] as const)('%s', (_behaviour, ran, key, expected) => {
  const settings = [false, 'throttled', true] as const;
  expect(settings.map((retryWrites) => mayResendWrite(ran, key, retryWrites))).toEqual(expected);
});
