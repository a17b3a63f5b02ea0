import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { parseHttpDate } from '../../src/headers/http-date.js';
import { readQuotas } from '../../src/headers/quota.js';
import { redactQuery } from '../../src/headers/redact.js';
import { readVerdict } from '../../src/headers/verdict.js';
import { parseWait } from '../../src/headers/wait-value.js';
import { parseRefused } from '../../src/headers/wire.js';
import { ATTEMPT_CLASSES } from '../../src/policy/vocabulary.js';

const NOW_MS = Date.parse('2027-03-09T12:00:00Z');
const real = JSON.parse(readFileSync(new URL('../fixtures/server-hints.json', import.meta.url), 'utf8'));
const realFields: any[] = real.flatMap(({ headers }) => Object.entries(headers));
const NAMES = [...new Set([...realFields.map(([name]) => name), 'stormbrake-refused'])];

// Random text is turned away at its first character. Real values with a piece spliced in get deep into each parser.
const PIECES = [...'09-.,;=": \té', '', '9'.repeat(20), '9'.repeat(400), 'e9', 'ms', 'NaN', ';r=0', ';t=', '@1', '%"'];
const damaged = (value) =>
  fc
    .array(fc.tuple(fc.nat(40), fc.nat(3), fc.constantFrom(...PIECES)), { maxLength: 3 })
    .map((edits) => edits.reduce((text, [at, cut, piece]) => text.slice(0, at) + piece + text.slice(at + cut), value));
const text = fc.oneof(
  fc.constantFrom(...realFields).chain(([, value]) => damaged(String(value))),
  fc.string({ unit: 'binary' }),
);

const key = fc.constantFrom('error', 'details', 'errors', 'code', 'message', 'retry_after', 'retryDelay', 'toString');
const json = fc.anything({ key, values: [text, fc.double(), fc.constantFrom(null, true)], maxDepth: 3, maxKeys: 3 });
const response = fc.constantFrom(...real).chain(({ status, headers }) =>
  fc.record({
    status: fc.constantFrom(status, 403, 429),
    json,
    headers: fc
      .tuple(
        fc.record(Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, damaged(String(value))]))),
        fc.dictionary(fc.constantFrom(...NAMES), fc.oneof(text, fc.array(text, { maxLength: 2 })), { maxKeys: 2 }),
      )
      .map(([own, extra]) => ({ ...own, ...extra })),
  }),
);

const isWait = (ms) => ms === undefined || (Number.isSafeInteger(ms) && ms >= 0);
const isCount = (count) => count === undefined || (Number.isFinite(count) && count >= 0);

test('no response throws, or gives a wait or a count that is negative or not finite', () => {
  const sources = new Set();
  const property = fc.property(response, (given: any) => {
    const verdict = readVerdict(given, NOW_MS);
    const quotas = readQuotas(given.headers, () => NOW_MS);
    sources.add(verdict.hint?.source);
    return (
      ATTEMPT_CLASSES.includes(verdict.class) &&
      isWait(verdict.hint?.ms) &&
      quotas.every(({ remaining, resetMs }) => isCount(remaining) && isWait(resetMs))
    );
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
  expect(sources).toEqual(new Set([undefined, 'seconds', 'milliseconds', 'http-date', 'ratelimit-reset', 'body']));
});

// No clock is needed: a parser that backtracks over a megabyte would not finish in hours.
describe.each(['9', ' ', ',', '1s', '1.', 'a=', 'a;r=0,', 'Mon,', '=', '&', 'quota;'])('a long run of %j', (piece) => {
  test.each([2000, 2 ** 20])('is read to the end at %d characters', (length) => {
    const value = `${piece.repeat(length / piece.length)}!`;
    const headers = Object.fromEntries(NAMES.map((name) => [name, value]));
    const body = { message: value, retry_after: value, error: { code: value } };
    expect(readVerdict({ status: 429, headers, json: body }, NOW_MS)).toMatchObject({ class: 'throttled' });
    expect(parseWait(value, 1000, NOW_MS) ?? parseHttpDate(value, NOW_MS) ?? parseRefused(value)).toBeUndefined();
    expect(redactQuery(value)).toMatch(/REDACTED$/);
  });
});

test('a body that is very wide or very deep is read without overflowing the stack', () => {
  const wide = { error: { details: [...Array(200_000).fill({}), { retryDelay: '3s' }] } };
  const deep = JSON.parse(`{"error":${'['.repeat(100_000)}${']'.repeat(100_000)}}`);
  const waits = [wide, deep].map((json) => readVerdict({ status: 429, headers: {}, json }, NOW_MS).hint?.ms);
  expect(waits).toEqual([3000, undefined]);
});
