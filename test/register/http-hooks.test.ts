import { httpHooks } from '../../src/register/http-hooks.js';

test.each([
  [{ host: 'a.test', path: '/x?k=secret' }, 'http://a.test/x?k=REDACTED'],
  [{ protocol: 'https:', hostname: 'a.test', host: 'a.test:443', port: 443, path: '/' }, 'https://a.test/'],
  [{ hostname: '::1', port: '81', path: '/x?secret' }, 'http://[::1]:81/x?REDACTED'],
  [{ socketPath: '/run/app.sock', path: '//x?k=secret' }, 'http://localhost//x?k=REDACTED'],
  [{ host: 'proxy.test', path: 'http://me:secret@a.test/?k=secret' }, 'http://REDACTED:REDACTED@a.test/?k=REDACTED'],
  [{ host: 'not a host', path: '/?k=secret' }, 'REDACTED'],
])('a request with options %j has url.full %s', (options, expected) => {
  expect(httpHooks.startOutgoingSpanHook?.(options)).toEqual({ 'url.full': expected });
});

test.each([
  ['/x', {}],
  ['/x?k=a?b&t', { 'url.query': 'k=REDACTED&REDACTED' }],
])('a request for %s gets %j', (url, expected) => {
  expect(httpHooks.startIncomingSpanHook?.({ url } as any)).toEqual(expected);
});
