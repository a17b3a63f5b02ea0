import { readFileSync } from 'node:fs';
import * as words from '../../src/policy/vocabulary.js';
import { ATTRIBUTE, CONVENTION, callSpanName, METRIC, SCOPE, waitSpanName } from '../../src/telemetry/names.js';

const read = (file) => readFileSync(new URL(`../../docs/${file}`, import.meta.url), 'utf8');
const reference = read('telemetry.md');
const quoted = (text) => [...text.matchAll(/`([^`]+)`/g)].map((match) => match[1]);

/** The cells of the table rows under a heading, by each row's first cell. The first row of a name wins. */
function rowsUnder(heading): Record<string, string[]> {
  const section = reference.split(/^(?=## )/m).find((text) => text.startsWith(`## ${heading}\n`)) ?? '';
  const rows = [...section.matchAll(/^\| `(.+?)` \|(.*)\|$/gm)];
  return Object.fromEntries(rows.toReversed().map(([, name, rest]) => [name, rest.split('|').map((s) => s.trim())]));
}

const spanRows = rowsUnder('Spans');
const metricRows = rowsUnder('Metrics');
const dotted = (rows) => new Set(Object.keys(rows).filter((name) => name.includes('.')));

test('lists exactly our attributes and metrics', () => {
  expect(dotted(spanRows)).toEqual(new Set(Object.values(ATTRIBUTE)));
  expect(dotted(metricRows)).toEqual(new Set(Object.values(METRIC).map(({ name }) => name)));
});

test('lists every span name and convention', () => {
  expect(Object.keys(spanRows)).toEqual(
    expect.arrayContaining([callSpanName('GET'), ...words.WAIT_SOURCES.map(waitSpanName)]),
  );
  expect(quoted(reference)).toEqual(expect.arrayContaining(Object.values(CONVENTION)));
});

test.each(Object.values(METRIC))('gives the kind, unit and labels of $name', ({ name, kind, unit, labels }) => {
  const [kindCell, unitCell, labelsCell] = metricRows[name];
  expect([kindCell, quoted(unitCell), quoted(labelsCell)]).toEqual([kind, [unit], labels]);
  if (name.startsWith(SCOPE)) expect(Object.keys(metricRows)).toEqual(expect.arrayContaining(labels));
});

test.each([
  [ATTRIBUTE.priority, words.PRIORITIES],
  [ATTRIBUTE.stopReason, words.STOP_REASONS],
  [ATTRIBUTE.class, words.ATTEMPT_CLASSES],
  [ATTRIBUTE.admission, words.ADMISSIONS],
  [ATTRIBUTE.refusalReason, words.REFUSAL_REASONS],
  [ATTRIBUTE.pacingCause, words.PACING_CAUSES],
  ['source', words.WAIT_SOURCES],
])('gives the values of %s', (name, values) => {
  expect(quoted({ ...spanRows, ...metricRows }[name][0])).toEqual(values);
});

test.each(['observability.md', 'runbooks.md'])('%s names only attributes and metrics that exist', (file) => {
  const known = [...Object.values(ATTRIBUTE), ...Object.values(METRIC).map(({ name }) => name)];
  const named = [...read(file).matchAll(/`(stormbrake\.[\w.]+)[`=]/g)].map((match) => match[1]);
  expect(named).not.toEqual([]);
  expect(known).toEqual(expect.arrayContaining(named));
});
