import { readFileSync } from 'node:fs';
import { explain } from '../../src/explain/index.js';
import { counts, onlyTraces } from './scene.js';

const fixture = (name) => readFileSync(new URL(`../fixtures/traces/${name}`, import.meta.url), 'utf8');

test.each([
  ['pages and a redirect', '1', null, '3/3', '3/3', 0, []],
  ['a loop in each layer', '2', 'inventory', '1/2', '2/4', 0, [4]],
  ['retries inside urllib3', '3', 'inventory', '1/3', '3/6', 2, [6]],
  ['a call that urllib3 rescued', '4', 'orders', '1/2', undefined, 1, []],
  ['timeouts in each layer', '5', 'inventory', '1/2', '2/4', 0, [4]],
])('Python and Java: %s', (_name, scene, origin, outer, inner, hiddenRetries, stacked) => {
  const report = explain(onlyTraces(fixture('python-java.jsonl'), scene));
  expect([report.origin, counts(report)]).toEqual([origin, { 'web>orders': outer, 'orders>inventory': inner }]);
  expect(report.edges.find(({ from }) => from === 'web')).toMatchObject({ hiddenRetries });
  expect(report.stackedRetries.map(({ worstAttempts }) => worstAttempts)).toEqual(stacked);
});

test.each(['node.jsonl', 'node.jaeger.json'])('stock got and stormbrake, from %s', (name) => {
  const { edges, stackedRetries, warnings } = explain(fixture(name));
  expect(edges).toMatchObject([
    { from: 'stock-orders', calls: 5, attempts: 13, rescued: 2, evidence: 'inferred', stops: { 'gave-up': 3 } },
    { from: 'stormbrake-orders', calls: 3, attempts: 8, evidence: 'client', waits: { server: { count: 1 } } },
    { from: 'stock-web', calls: 3, attempts: 5 },
    { from: 'stormbrake-web', calls: 3, attempts: 3, stops: { 'server-said-no': 1 } },
  ]);
  expect(stackedRetries).toMatchObject([{ outer: { from: 'stock-web' }, worstAttempts: 9 }]);
  expect(warnings).toEqual([]);
});
