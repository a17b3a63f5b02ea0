// Holds the hand-written rules to the code and the runbooks. test/stack/ runs them on Prometheus.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { seriesName } from '../../dashboards/promql.js';
import { ADMISSIONS, ATTEMPT_CLASSES, REFUSAL_REASONS, STOP_REASONS } from '../../src/policy/vocabulary.js';
import { METRIC } from '../../src/telemetry/names.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const rulesIn = (file) => parse(read(`ops/rules/${file}`)).groups.flatMap((group) => group.rules);

const WORDS = ['true', 'false', ...ADMISSIONS, ...ATTEMPT_CLASSES, ...REFUSAL_REASONS, ...STOP_REASONS];
const checks = ['pages.yml', 'tickets.yml']
  .flatMap((file) => parse(read(`ops/rule-tests/${file}`)).tests)
  .flatMap((scenario) => scenario.alert_rule_test);

test.each<any>(rulesIn('recording.yml').filter(({ expr }) => expr.includes('rate(')))(
  '$record reads a metric, labels and values that the library emits',
  ({ expr }) => {
    const [, by, name, matchers = ''] = expr.match(/^sum by \((.*?)\) \(rate\((\w+)(?:{(.*)})?\[/);
    const metric = Object.values(METRIC).find((candidate) => seriesName(candidate) === name);
    const matches = [...matchers.matchAll(/(\w+)[=!~]+"(.*?)"/g)];
    const labels = [...by.split(', '), ...matches.map((match) => match[1])];
    expect(metric).toBeDefined();
    expect(['job', ...(metric?.labels ?? [])]).toEqual(expect.arrayContaining(labels));
    expect(WORDS).toEqual(expect.arrayContaining(matches.flatMap((match) => match[2].split('|'))));
  },
);

test.each<any>(rulesIn('alerts.yml'))('$alert has a runbook, and tests for firing and for silence', (rule) => {
  expect(rule.annotations.runbook_url).toBe(`docs/runbooks.md#${rule.alert.toLowerCase()}`);
  expect(read('docs/runbooks.md')).toContain(`\n## ${rule.alert}\n`);
  const fires = checks.filter((check) => check.alertname === rule.alert).map((check) => check.exp_alerts.length > 0);
  expect(new Set(fires)).toEqual(new Set([true, false]));
});
