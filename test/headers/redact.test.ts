import fc from 'fast-check';
import { redactQuery, redactUrl } from '../../src/headers/redact.js';

test.each([
  ['keeps keys', 'a=1&b=2', 'a=REDACTED&b=REDACTED'],
  ['drops a bare token whole', 's3cret&a=1', 'REDACTED&a=REDACTED'],
  ['drops a bare token that ends in Base64 padding', 'czNjcmV0cw==&czNjcmV0czE=', 'REDACTED&REDACTED'],
  ['drops a value that holds "="', 'sig=a=b', 'sig=REDACTED'],
  ['drops values that a semicolon parts', 'a=1;b=2', 'a=REDACTED'],
  ['leaves empty parts empty', '&a=1&', '&a=REDACTED&'],
])('a query %s', (_behaviour, query, expected) => {
  expect(redactQuery(query)).toBe(expected);
});

test.each([
  ['https://api.example.com:8443/a/b', 'https://api.example.com:8443/a/b'],
  ['http://[::1]:81/?', 'http://[::1]:81/'],
  ['https://token@api.example.com/', 'https://REDACTED:REDACTED@api.example.com/'],
  ['https://:password@api.example.com/', 'https://REDACTED:REDACTED@api.example.com/'],
  ['https://api.example.com/?key=1#access_token=2', 'https://api.example.com/?key=REDACTED'],
])('%s becomes %s', (url, expected) => {
  expect(redactUrl(new URL(url))).toBe(expected);
});

test('what is left does not depend on the secret', () => {
  const property = fc.property(fc.string({ unit: 'binary', minLength: 1 }), (secret) => {
    const url = new URL('https://api.example.com/path');
    url.username = url.password = url.hash = secret;
    url.searchParams.set('key', secret);
    expect(redactUrl(url)).toBe('https://REDACTED:REDACTED@api.example.com/path?key=REDACTED');
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
