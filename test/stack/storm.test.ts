// One real outage, seen through the shipped stack with its shipped timings. The tests share it, and run in order.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { causeFault } from '../../demo/fault.js';
import { ATTRIBUTE, CONVENTION } from '../../src/telemetry/names.js';
import { startFleet, startPager } from './fleet.js';
import { withJaegerUi } from './jaeger-ui.js';
import { eventually, ROOT } from './programs.js';
import * as shipped from './shipped-stack.js';

const OUTAGE_MS = 60_000;
const WAIT_MS = 240_000;
const TIMEOUT_MS = 300_000;
const BREACH = 'StormbrakeBudgetBreach';

const { panels, templating } = JSON.parse(readFileSync(join(ROOT, 'dashboards/stormbrake.json'), 'utf8'));
const charts = panels.filter((panel) => panel.targets);

const startedAtMs = Date.now();
const prometheus: Record<string, any> = {};
let jaeger;
let pager;
let fleet;

beforeAll(async () => {
  jaeger = await shipped.startJaeger();
  pager = await startPager();
  const collector = await shipped.startCollector(jaeger.otlpAddress);
  prometheus.collector = await shipped.startPrometheusOnCollector(
    collector,
    await shipped.startAlertmanager(pager.address),
  );
  fleet = await startFleet(collector.otlpUrl);
  prometheus.direct = await shipped.startPrometheusOnServices(fleet.metricsPorts);

  for (const { query } of Object.values(prometheus)) {
    await eventually(async () => expect(await query('job:stormbrake_traffic:rate2m > 0')).toHaveLength(6));
  }
  await causeFault(fleet.inventoryUrl, { kind: 'outage', durationMs: OUTAGE_MS });
}, TIMEOUT_MS);

const tagsOf = (span) => Object.fromEntries(span.tags.map(({ key, value }) => [key, value]));
const breaches = () => pager.alerts().filter(({ labels }) => labels.alertname === BREACH && labels.job === 'orders');

/** Fills in Grafana's variables as the dashboard's defaults do. */
const expand = (query) => query.replace(/\$(service|destination)/g, '.*').replaceAll('$__rate_interval', '20s');

/** The series of a query that rose above zero during the test. Series born at zero would satisfy a wrong query. */
async function liveSeries(route, query) {
  const range = { start: startedAtMs / 1000, end: Date.now() / 1000, step: 5 };
  const { result } = await prometheus[route].api('query_range', { query: expand(query), ...range });
  return result.filter(({ values }) => values.some(([, value]) => Number(value) > 0)).map(({ metric }) => metric);
}

/** Runs `check` on every item until all pass, and names those that never do. */
function expectAll(items, nameOf, check) {
  return eventually(async () => {
    const failing = [];
    for (const item of items) if (!(await check(item))) failing.push(nameOf(item));
    expect(failing).toEqual([]);
  });
}

test(
  'the breach is paged through Alertmanager, names the hop next to the fault, and links to its traces',
  async () => {
    await eventually(() => expect(breaches()).not.toEqual([]), WAIT_MS);
    const [{ path, status, labels, annotations }] = breaches();
    expect({ path, status, labels }).toEqual({
      path: '/page',
      status: 'firing',
      labels: { alertname: BREACH, severity: 'page', job: 'orders', destination: fleet.inventoryUrl },
    });
    expect(await jaeger.follow(annotations.traces_url)).not.toEqual([]);
  },
  TIMEOUT_MS,
);

test(
  'Jaeger finds a retried trace by tag, with every attribute',
  async () => {
    // The oldest, since the newest may still be arriving.
    const trace = await eventually(async () => {
      const found = (await jaeger.search('flaky', { [ATTRIBUTE.retried]: 'true', [ATTRIBUTE.attempts]: '2' })).at(-1);
      expect(found.spans.length).toBeGreaterThanOrEqual(6);
      return found;
    });
    const spans = trace.spans.toSorted((a, b) => a.startTime - b.startTime);
    const named = (name) => spans.filter((span) => span.operationName === name).map(tagsOf);
    const ofKind = (kind) => spans.map(tagsOf).filter((tags) => tags['span.kind'] === kind);
    const number = expect.any(Number);

    expect(named('call GET')).toMatchObject([
      {
        [ATTRIBUTE.destination]: expect.stringContaining('127.0.0.1'),
        [ATTRIBUTE.priority]: 'interactive',
        [ATTRIBUTE.attempts]: 2,
        [ATTRIBUTE.retried]: true,
        [ATTRIBUTE.waitMs]: number,
      },
    ]);
    expect(named('wait backoff')).toHaveLength(1);
    const ofAttempt = {
      [CONVENTION.method]: 'GET',
      [CONVENTION.serverAddress]: '127.0.0.1',
      [CONVENTION.serverPort]: number,
      [CONVENTION.urlFull]: expect.stringMatching(/\?key=REDACTED$/),
      [ATTRIBUTE.budgetRemaining]: number,
      [ATTRIBUTE.deadlineSpentMs]: number,
    };
    expect(ofKind('client')).toMatchObject([
      {
        ...ofAttempt,
        [CONVENTION.statusCode]: 503,
        [CONVENTION.errorType]: '503',
        error: true,
        [ATTRIBUTE.attempt]: 1,
        [ATTRIBUTE.class]: 'overloaded',
        [ATTRIBUTE.decision]: 'retry',
        [ATTRIBUTE.delayMs]: number,
        [ATTRIBUTE.delaySource]: 'backoff',
        [ATTRIBUTE.retryAfterSource]: 'none',
      },
      {
        ...ofAttempt,
        [CONVENTION.statusCode]: 200,
        [CONVENTION.resendCount]: 1,
        [ATTRIBUTE.attempt]: 2,
        [ATTRIBUTE.class]: 'success',
        [ATTRIBUTE.decision]: 'done',
        [ATTRIBUTE.budgetSpent]: 1,
      },
    ]);
    expect(ofKind('server')).toMatchObject(
      [1, 2].map((attempt) => ({
        [ATTRIBUTE.attempt]: attempt,
        [ATTRIBUTE.caller]: 'flaky',
        [ATTRIBUTE.priority]: 'interactive',
        [ATTRIBUTE.admission]: 'admitted',
        [ATTRIBUTE.retryRatio]: number,
        [CONVENTION.urlQuery]: 'key=REDACTED',
      })),
    );
    expect(JSON.stringify(trace)).not.toContain('SECRET');
  },
  TIMEOUT_MS,
);

describe.each(['collector', 'direct'])('by the %s route', (route) => {
  test(
    'every dashboard query returns data',
    async () => {
      const targets = charts.flatMap((chart) => chart.targets);
      await expectAll(
        targets,
        ({ expr }) => expr,
        async ({ expr }) => (await liveSeries(route, expr)).length > 0,
      );
    },
    TIMEOUT_MS,
  );

  test("the dashboard's variables offer every service and destination", async () => {
    const values = (name) => {
      const { query } = templating.list.find((variable) => variable.name === name);
      const [, selector, label] = query.match(/^label_values\((.*), (\w+)\)$/);
      return prometheus[route].api(`label/${label}/values`, { 'match[]': expand(selector) });
    };
    expect(await values('service')).toEqual(Object.keys(fleet.metricsPorts).toSorted());
    expect(await values('destination')).toContain(fleet.inventoryUrl);
  });

  test('replicas keep their own series', async () => {
    const replicas = await liveSeries(route, 'sum by (instance) (stormbrake_client_calls_total{job="flaky"})');
    expect(replicas).toHaveLength(2);
  });
});

test(
  "every panel's link finds traces in Jaeger",
  async () => {
    const linkFor = (chart, labels) =>
      chart.fieldConfig.defaults.links[0].url
        .replace(/\${jaeger:raw}/, jaeger.url)
        .replace(/\${__from}/, startedAtMs)
        .replace(/\${__to}/, Date.now())
        .replace(/\${__field\.labels\.(\w+):percentencode}/g, (_, label) => encodeURIComponent(labels[label]));

    await expectAll(
      charts,
      ({ title }) => title,
      async (chart) => {
        for (const labels of await liveSeries('collector', chart.targets[0].expr)) {
          if ((await jaeger.follow(linkFor(chart, labels))).length > 0) return true;
        }
        return false;
      },
    );
  },
  TIMEOUT_MS,
);

test(
  'the breach resolves',
  async () => {
    await eventually(() => expect(breaches().at(-1)).toMatchObject({ status: 'resolved', path: '/page' }), WAIT_MS);
  },
  TIMEOUT_MS,
);

test.each(['collector', 'direct'])(
  'by the %s route, healthy and flaky services never came near a page',
  async (route) => {
    const jobs = async (query) => (await liveSeries(route, query)).map(({ job }) => job);
    expect(await jobs(`ALERTS{alertname="${BREACH}", alertstate="firing"}`)).toContain('orders');
    expect(await jobs('stormbrake_client_attempts_total{retry="true"}')).toContain('flaky');
    expect(await jobs('ALERTS{severity="page", job=~"healthy|flaky|web"}')).toEqual([]);
  },
);

test(
  "the page's link opens Jaeger's UI on traces that show where retrying stopped",
  async () => {
    await fleet.stop();
    await withJaegerUi(jaeger.url, async (page, uiUrl) => {
      await page.goto(`${uiUrl}/search${new URL(breaches()[0].annotations.traces_url).search}`);
      await page.locator('.ResultItemTitle--title').first().click();
      await page.locator('.span-name', { hasText: 'call GET' }).last().click();
      await page.locator('.AccordianKeyValues--header', { hasText: 'Tags' }).click();
      expect(await page.locator('.KeyValueTable').innerText()).toMatch(/stormbrake\.stop_reason\s+route-down/);
      // JAEGER_SCREENSHOT=docs/jaeger-trace.png renews the picture in the docs.
      // The icon font comes from a CDN, which this browser cannot reach.
      const path = process.env.JAEGER_SCREENSHOT;
      if (path) await page.screenshot({ path, style: '.anticon { visibility: hidden }' });
    });
  },
  TIMEOUT_MS,
);
