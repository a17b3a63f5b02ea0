import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import fc from 'fast-check';
import { createClient } from 'stormbrake';
import { loadPolicy, PolicyError } from 'stormbrake/config';
import { guard, rateLimit } from 'stormbrake/express';
import { parse } from 'yaml';
import { renderPolicySchema } from '../../schema/policy-schema.js';
import { doubtsAbout } from '../../src/config/file/doubts.js';
import { readPolicy } from '../../src/config/file/read-policy.js';
import { scratchFile } from '../support/scratch.js';

const SAMPLE = readFileSync(new URL('../fixtures/policy/stormbrake.yaml', import.meta.url), 'utf8');
const load = (text) => loadPolicy(scratchFile('p.yaml', text));
const client = (...lines) => `client:\n${lines.map((line) => `  ${line}\n`).join('')}`;
const quota = (body) => `quotas:\n  api: { ${body} }`;
const lined = (findings) => findings.map(({ line, message }) => `${line}: ${message}`);

function findingsOf(text) {
  try {
    load(text);
    return [];
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    return lined(error.findings);
  }
}

test.each([
  ['YAML', SAMPLE],
  ['YAML with a byte order mark and CRLF', `\ufeff${SAMPLE.replaceAll('\n', '\r\n')}`],
  ['YAML with CR alone', SAMPLE.replaceAll('\n', '\r')],
  ['JSON', JSON.stringify({ $schema: './policy.schema.json', ...parse(SAMPLE) }, null, '\t')],
])('reads %s into the options that code takes', (_name, text) => {
  const policy = load(text);
  expect(policy.client).toEqual({
    caller: 'orders',
    mode: 'enforce',
    deadlineMs: 20_000,
    backoff: { baseMs: 100 },
    destinations: {
      github: { origin: 'https://api.github.com', maxConcurrent: 100, rate: { limit: 5000, windowMs: 3_600_000 } },
      'https://pay.example.com': { attemptTimeoutMs: 1500, retryWrites: true, budget: false },
    },
  });
  expect(policy.guard).toMatchObject({ retryRatio: { threshold: 0.3 }, exempt: ['/ping'] });
  expect(policy.quota('api')).toMatchObject({ name: 'api', limit: 100, windowMs: 120_000 });
  expect(() => [createClient(policy.client), guard(policy.guard), rateLimit(policy.quota('api'))]).not.toThrow();
  expect(() => policy.quota('apl')).toThrow('There is no quota "apl". The file has api.');
});

test('follows anchors and merge keys, and takes an empty section', () => {
  const policy = load('guard:\nquotas:\n  source: &base { limit: 5, windowMs: 1s }\n  b: { <<: *base, limit: 9 }');
  expect([policy.quota('source'), policy.quota('b')]).toMatchObject([{ limit: 5 }, { limit: 9, windowMs: 1000 }]);
});

const bomb = (use) =>
  ['k0: &k0 { a: 1 }', ...Array.from({ length: 40 }, (_, n) => `k${n + 1}: &k${n + 1} ${use(`*k${n}`)}`)].join('\n');

test.each([
  ['3: "client.maxAtempts" is not an option. Did you mean "maxAttempts"?', client('caller: a', 'maxAtempts: 3')],
  ['Did you mean "deadlineMs"?', client('deadline: 5s')],
  ['Did you mean "attemptTimeoutMs"?', client('attempt_timeout: 5s')],
  ['1: "qoutas" is not an option. Did you mean "quotas"?', 'qoutas: {}'],
  ['It belongs under "client".', 'destinations: {}'],
  ['can be given only in code', client('classify: x')],
  ['The known options are', client('colour: red')],
  [
    '4: "client.destinations.https://a.example.maxAttempts" is 0',
    client('destinations:', '  https://a.example:', '    maxAttempts: 0'),
  ],
  [`2: "client.deadlineMs" is '1,5s', but it must be written without a comma`, client('deadlineMs: 1,5s')],
  ['with its unit', client('deadlineMs: "5"')],
  [`is '30 days', but it must be a number of milliseconds from 1 to 2147483647`, client('deadlineMs: 30 days')],
  ['2: "client.deadlineMs" is empty', client('deadlineMs:')],
  [`is 'no', but it must be true or false`, client('headers: no')],
  [`is '/ping', but it must be a list of paths that begin with '/'.`, 'guard: { exempt: /ping }'],
  [`is 'dry', but it must be one of 'enforce', 'shadow'`, client('mode: dry')],
  ['a mapping of names to values, not a list', client('destinations:', '  - origin: https://a.example')],
  ['3: "client.destinations.a" must have an "origin"', client('destinations:', '  a: {}')],
  ['3: "client.backoff.baseMs" is 60000, but it must be at most', client('backoff:', '  baseMs: 1 min')],
  ['2: "quotas.api.windowMs" must be given', quota('limit: 1')],
  ['2: "quotas.api.limit" must be given', quota('windowMs: 1s')],
  ['"quotas.api.cost" is 2, but it must be no more than the limit', quota('limit: 1, cost: 2, windowMs: 1s')],
  ['must be a date such as', quota('limit: 1, windowMs: 1s, reviewedAt: 2026-02-30')],
  ['must be a date such as', quota('limit: 1, windowMs: 1s, reviewedAt: 01/02/2026')],
  ['2: The dot in 1.000 may mark decimals or thousands', quota('limit: 1.000, windowMs: 1s')],
  ['Write it with no quotes and no separators', quota('limit: "100", windowMs: 1s')],
  ['Write it with no quotes and no separators', client('maxConcurrent: 1,000')],
  ['with a dot for decimals', 'guard:\n  retryRatio:\n    threshold: 0,3'],
  ['2: This is not valid YAML or JSON: an option is "name: value"', client('caller:a', 'maxAttempts: 3')],
  ['and a comment begins with #', '// Limits\n{\n  "version": 1\n}'],
  ['1: "version" is 2, but this release reads only the number 1', 'version: 2\nlanes: {}'],
  ['3: "caller" is given twice', client('caller: a', 'caller: b')],
  ['"__proto__" cannot be a key', 'quotas: { __proto__: {} }'],
  ['2: This is not valid YAML or JSON: Tabs', 'client:\n\tcaller: a'],
  ['Unresolved tag', client('caller: !env NAME')],
  ['2: A second document', 'version: 1\n---\nversion: 1'],
  ['The file is empty', '# nothing yet\n'],
  ['must be saved as UTF-8', Buffer.from(`\ufeff${SAMPLE}`, 'utf16le')],
  ['it is over 1 MB', '#'.repeat(1024 * 1024 + 1)],
  ['over 50,000 values', bomb((alias) => `[${alias}, ${alias}]`)],
  ['over 50,000 values', bomb((alias) => `{ <<: [${alias}, ${alias}] }`)],
  ['5 MB of text', `a: &a ${'x'.repeat(100_000)}\nb: [${'*a, '.repeat(60)}]`],
  ['over 1,000 aliases', `a: &a 1\nb: [${'*a, '.repeat(1001)}]`],
  ['over 50,000 values', ']'.repeat(200_000)],
  ['must come after all of &a', 'client: &a { backoff: *a }'],
  ['nested more deeply', `client: ${'['.repeat(50)}${']'.repeat(50)}`],
])('refuses a file with: %s', (message, text) => {
  expect(findingsOf(text)).toEqual([expect.stringContaining(message)]);
});

test('gives every mistake, with its file and line, and no escapes', () => {
  expect(() => load(`guard: { mode: 1 }\n${client('"\\e[2J": 1')}`)).toThrow(
    /p\.yaml:1: "guard\.mode" is 1.*\n.*p\.yaml:3: "client\.\\u\{1b\}\[2J" is not an option/,
  );
});

describe('policy.schema.json', () => {
  const published = readFileSync(new URL('../../policy.schema.json', import.meta.url), 'utf8');
  const fits = new Ajv({ validateFormats: false }).compile(JSON.parse(published));

  test('is what `npm run schema` writes', () => {
    expect(published).toBe(renderPolicySchema());
  });

  test.each([client('maxAtempts: 3'), client('deadlineMs: soon'), client('budget: { cap: -1 }'), quota('cost: 1')])(
    'marks %j',
    (text) => {
      expect(fits(parse(text))).toBe(false);
    },
  );

  test('whatever is changed, a file is refused, or fits both it and the code', () => {
    const value = fc.oneof(
      fc.jsonValue({ maxDepth: 1 }),
      fc.constantFrom(undefined, 7, '3s', true, {}, ['https://b.example']),
    );
    fc.assert(
      fc.property(fc.nat(32), value, (place, replacement) => {
        let seen = 0;
        const text = JSON.stringify(parse(SAMPLE), (_key, old) => (seen++ === place ? replacement : old)) ?? '';
        if (findingsOf(text).length > 0) return expect(findingsOf(text).join()).not.toContain('Invalid ');
        const policy = load(text);
        createClient(policy.client);
        guard(policy.guard);
        expect(fits(JSON.parse(text))).toBe(true);
      }),
      { seed: 1, numRuns: 150 },
    );
  });
});

describe('doubts', () => {
  const doubts = (text) => lined(doubtsAbout(readPolicy(scratchFile('p.yaml', text)), Date.parse('2027-03-15')));
  const reviewed = (date) => quota(`limit: 1, windowMs: 1s, source: the plan, reviewedAt: ${date}`);
  const destination = (body) => ['destinations:', `  https://a.example: { ${body} }`];

  test.each([
    ['2: "quotas.api" was last reviewed 366 days ago. Check it against the plan.', reviewed('2026-03-14')],
    ['is in the future', reviewed('2028-01-01')],
    [
      '3: "client.destinations.https://a.example" states a limit, but has no reviewedAt',
      client(...destination('maxConcurrent: 2')),
    ],
    [
      '3: In "client", attemptTimeoutMs (10s) is not under deadlineMs (5s), so it never fires',
      client('deadlineMs: 5s', 'attemptTimeoutMs: 10s', ...destination('')),
    ],
    [
      '4: In "client.destinations.https://a.example", attemptTimeoutMs',
      client('attemptTimeoutMs: 8s', ...destination('deadlineMs: 2s')),
    ],
    ['never retried', client('attemptTimeoutMs: 1 min')],
    ['connectTimeoutMs (15s) is over attemptTimeoutMs (10s)', client('connectTimeoutMs: 15s')],
    ['seldom time for a retry', client('deadlineMs: 1s', 'backoff: { baseMs: 2s }')],
    ['one request in 1min', client('rate: { limit: 60, windowMs: 1h, reviewedAt: 2027-01-01 }')],
  ])('%s', (message, text) => {
    expect(doubts(text)).toEqual([expect.stringContaining(message)]);
  });

  test.each([SAMPLE, client('deadlineMs: 1s'), client('attemptTimeoutMs: 1 min', 'maxAttempts: 1')])(
    'none in file %#',
    (text) => {
      expect(doubts(text)).toEqual([]);
    },
  );
});
