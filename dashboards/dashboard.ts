import {
  LegendDisplayMode,
  LegendPlacement,
  SortOrder,
  TooltipDisplayMode,
  VizLegendOptionsBuilder,
  VizTooltipOptionsBuilder,
} from '@grafana/grafana-foundation-sdk/common';
import {
  DashboardBuilder,
  DashboardCursorSync,
  DashboardLinkBuilder,
  DatasourceVariableBuilder,
  QueryVariableBuilder,
  RowBuilder,
  TextBoxVariableBuilder,
  VariableRefresh,
} from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder } from '@grafana/grafana-foundation-sdk/prometheus';
import { PanelBuilder } from '@grafana/grafana-foundation-sdk/timeseries';
import { METRIC } from '../src/telemetry/names.js';
import { jaegerSearch } from './jaeger-search.js';
import { seriesName } from './promql.js';
import { type Chart, QUESTIONS } from './questions.js';

const GRID_COLUMNS = 24;
const DATASOURCE = { type: 'prometheus', uid: '$datasource' };

function labelVariable(name: string, selector: string, label: string): QueryVariableBuilder {
  return new QueryVariableBuilder(name)
    .datasource(DATASOURCE)
    .query(`label_values(${selector}, ${label})`)
    .refresh(VariableRefresh.OnTimeRangeChanged)
    .multi(true)
    .includeAll(true)
    .allValue('.*')
    .current({ text: 'All', value: '$__all' });
}

function panel(chart: Chart): PanelBuilder {
  const targets = Object.entries(chart.queries).map(([legend, expr], index) =>
    new DataqueryBuilder()
      .refId(String.fromCharCode(65 + index))
      .expr(expr)
      .legendFormat(legend)
      .range(),
  );
  const link = new DashboardLinkBuilder('Find these traces in Jaeger').url(jaegerSearch(chart.traces));
  const legend = new VizLegendOptionsBuilder().displayMode(LegendDisplayMode.List).placement(LegendPlacement.Bottom);
  return new PanelBuilder()
    .title(chart.title)
    .description(chart.description)
    .datasource(DATASOURCE)
    .targets(targets)
    .unit(chart.unit)
    .min(0)
    .noValue('None')
    .height(8)
    .legend(legend.showLegend(true))
    .tooltip(new VizTooltipOptionsBuilder().mode(TooltipDisplayMode.Single).sort(SortOrder.None))
    .dataLinks([link.targetBlank(true)]);
}

/** The text of stormbrake.json. */
export function renderDashboard(): string {
  const calls = seriesName(METRIC.calls);
  // The classic schema: the SDK prefers dashboardv2, which older Grafanas cannot load.
  const dashboard = new DashboardBuilder('stormbrake')
    .uid('stormbrake')
    .description('Retries, budgets and shedding. Click a series to find its traces.')
    .tags(['stormbrake'])
    .time({ from: 'now-30m', to: 'now' })
    .refresh('10s')
    .tooltip(DashboardCursorSync.Crosshair)
    .variables([
      new DatasourceVariableBuilder('datasource').type('prometheus'),
      labelVariable('service', `{__name__=~"${calls}|${seriesName(METRIC.requests)}"}`, 'job'),
      labelVariable('destination', `${calls}{job=~"$service"}`, 'destination'),
      new TextBoxVariableBuilder('jaeger').label('Jaeger URL').defaultValue('http://localhost:16686'),
    ]);

  let id = 0;
  for (const { title, charts } of QUESTIONS) {
    dashboard.withRow(new RowBuilder(title).id(++id));
    for (const chart of charts) {
      dashboard.withPanel(
        panel(chart)
          .id(++id)
          .span(GRID_COLUMNS / charts.length),
      );
    }
  }
  return `${JSON.stringify(dashboard.build(), null, 2)}\n`;
}
