import { readFileSync } from 'node:fs';
import { renderDashboard } from '../../dashboards/dashboard.js';
import { seriesName } from '../../dashboards/promql.js';
import { METRIC, SCOPE } from '../../src/telemetry/names.js';

const shipped = readFileSync(new URL('../../dashboards/stormbrake.json', import.meta.url), 'utf8');
const { panels } = JSON.parse(shipped);
const charts = panels.filter((panel) => panel.type !== 'row');

test('stormbrake.json is current; if not, run `npm run dashboards`', () => {
  expect(shipped).toBe(renderDashboard());
});

test.each(Object.values(METRIC).filter(({ name }) => name.startsWith(SCOPE)))('a panel shows $name', (metric) => {
  const queries = charts.flatMap((chart) => chart.targets.map((target) => target.expr));
  expect(queries).toContainEqual(expect.stringContaining(seriesName(metric)));
});

test('panels have distinct ids and whole grid cells', () => {
  expect(new Set(panels.map((panel) => panel.id)).size).toBe(panels.length);
  expect(charts.filter(({ gridPos }) => !Number.isInteger(gridPos.w) || gridPos.x + gridPos.w > 24)).toEqual([]);
});

test.each<any>(charts)('"$title" keeps every label that its legend and its Jaeger link read', (chart) => {
  const [{ url }] = chart.fieldConfig.defaults.links;
  for (const { expr, legendFormat } of chart.targets) {
    const read = [...url.matchAll(/__field\.labels\.(\w+)/g), ...legendFormat.matchAll(/{{(\w+)}}/g)];
    const kept = [...expr.matchAll(/(?:sum|min|max) by \(([^)]*)\)/g)].flatMap((match) => match[1].split(', '));
    expect(kept).toEqual(expect.arrayContaining(read.map((match) => match[1])));
  }
});
