import fc from 'fast-check';
import { explain } from '../../src/explain/index.js';
import { asOtlp, counts, type Request, series, trace, traces } from './scene.js';

const api = { to: 'api' };
const post = { to: 'api', method: 'POST' };
const edgeOf = (sends: Request[]) => explain(asOtlp(trace({ to: 'web', sends }))).edges[0];
const pages = (statuses) => series(api, statuses, 1).map((page, n) => ({ ...page, path: `/items?page=${n}` }));
const resent = (count) => ({ 'http.request.resend_count': count });

test.each<[string, Request[], string]>([
  ['a request repeated after a 503', series(api, [503, 503, 200]), '1/3'],
  ['a request repeated after a 429', series(api, [429, 200], 1000), '1/2'],
  ['a request repeated after a refused connection', series(api, ['ECONNREFUSED', 200]), '1/2'],
  ['a request repeated after a timeout', series(api, ['Read timed out', 200]), '1/2'],
  ['a write repeated with no pause', series(post, [500, 500, 500], 0), '1/3'],
  ['a 400 that is sent again after a pause', series(post, [400, 400, 400]), '1/3'],
  ['two overlapping calls that each retry', [...series(api, [503, 200]), ...series(api, [503, 200], 150)], '2/4'],
  ['a retry in the middle of a fan-out', [api, api, ...series(api, [503, 200])], '3/4'],
  ['one page retried among others', [...pages([200, 503]), { ...api, at: 200, path: '/items?page=1' }], '2/3'],
  ['a poll that retries out of its rhythm', [...series(api, [200, 200, 200, 503], 1000), { ...api, at: 3140 }], '4/5'],
  [
    'a resend count in a steady rhythm',
    series(api, [200, 200, 200, 503, 200]).with(4, { ...api, at: 440, attributes: resent(1) }),
    '4/5',
  ],
])('counts as retries: %s', (_name, sends, expected) => {
  const { calls, attempts } = edgeOf(sends);
  expect(`${calls}/${attempts}`).toBe(expected);
});

test.each<[string, Request[]]>([
  ['fan-out', [api, api, api, api]],
  ['fan-out that fails', Array(4).fill({ ...api, status: 503 })],
  ['pagination', pages([200, 200, 200, 200])],
  ['pagination past a failed page', pages([200, 503, 200, 200])],
  ['pagination by a cursor in the body', series(post, [200, 200, 200, 200], 1)],
  ['a batch of writes with one failure', series(post, [200, 200, 200, 500, 200, 200], 1)],
  ['a batch of writes with one bad item', series(post, [400, 200], 1)],
  ['polling', series(api, [202, 202, 202, 200], 500)],
  ['polling until something exists', series(api, [404, 404, 404, 200], 500)],
  ['polling through a failure', series(api, [200, 200, 200, 503, 200, 200], 500)],
  ['a request repeated with a credential', series(api, [401, 200], 20)],
  [
    'a fallback to another path',
    [
      { ...api, status: 503 },
      { ...api, at: 20, path: '/cached' },
    ],
  ],
  [
    'a hedge',
    [
      { ...api, ms: 60, status: 'The operation was aborted' },
      { ...api, at: 50 },
    ],
  ],
  ['a repeat after ten minutes', series(api, [503, 200], 600_000)],
])('does not count as retries: %s', (_name, sends) => {
  expect(edgeOf(sends)).toMatchObject({ calls: sends.length, attempts: sends.length });
});

test('counts a redirect and the request that follows it as one attempt', () => {
  expect(
    edgeOf([
      { ...api, status: 302, path: '/old' },
      { ...api, at: 11 },
    ]),
  ).toMatchObject({ calls: 1, attempts: 1 });
});

test('never finds a retry or a fault where nothing failed', () => {
  const request = fc.record({
    to: fc.constantFrom('a', 'b'),
    at: fc.nat(300),
    ms: fc.integer({ min: 3, max: 100 }),
    status: fc.constantFrom(200, 202, 304, 404),
    method: fc.constantFrom('GET', 'POST'),
  });
  fc.assert(
    fc.property(fc.array(request, { maxLength: 30 }), (sends) => {
      const { origin, edges, advice } = explain(asOtlp(trace({ to: 'web', sends })));
      expect({ origin, advice }).toEqual({ origin: null, advice: [] });
      expect(edges.reduce((sum, { calls }) => sum + calls, 0)).toBe(sends.length);
    }),
    { seed: 1 },
  );
});

describe('waits', () => {
  const hinted = { ...api, attributes: { 'http.response.header.retry-after': '1' } };
  const report = (sends) => explain(asOtlp(traces(6, () => ({ to: 'web', sends }))));

  test.each([
    ['server', series(hinted, [429, 200], 1000)],
    ['backoff', series(api, ['ECONNRESET', 200], 1000)],
    ['unknown', series(api, [503, 200], 1000)],
  ])('are put down to %s', (chooser, sends) => {
    expect(edgeOf(sends).waits).toEqual({ [chooser]: { count: 1, totalMs: 1000 } });
  });

  test.each([
    [/before Retry-After had passed/, series(hinted, [429, 200], 100)],
    [/with no pause/, series(api, [503, 200], 1)],
    [/Add jitter/, series(api, [503, 200], 1000)],
    [/retries 4xx answers/, series(api, [400, 400], 100)],
  ])('lead to the advice %s', (advice, sends) => {
    expect(counts(report(sends))).toEqual({ 'web>api': '6/12' });
    expect(report(sends).advice).toContainEqual(expect.stringMatching(advice));
  });
});

test.each<[string, Request[], number]>([
  ['a proxy that retries a 503', series(api, [503, 200]), 2],
  ['an untraced service that asks twice', series(api, [200, 200]), 1],
  ['an untraced service whose fan-out fails', Array(2).fill({ ...api, status: 503 }), 1],
  ['an untraced service that goes on to another path', pages([503, 200]), 1],
])('several server spans under one client span: %s', (_name, sends, attempts) => {
  const [root, client, ...rest] = trace({ to: 'web', sends });
  const servers = rest.filter(({ kind }) => kind === 'server').map((span) => ({ ...span, parent: client.id }));
  const { edges } = explain(asOtlp([root, { ...client, ms: 200 }, ...servers]));
  expect(edges).toMatchObject([{ calls: 1, attempts, hiddenRetries: attempts - 1 }]);
});
