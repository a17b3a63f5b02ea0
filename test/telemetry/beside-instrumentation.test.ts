import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const OURS = 'stormbrake';
const THEIRS = '@opentelemetry/instrumentation-http';

test('beside instrumentation-http, each request has one CLIENT span and one duration', () => {
  const program = fileURLToPath(new URL('../fixtures/beside-instrumentation.mjs', import.meta.url));
  const traced = (...scopes) => ({ scopes, parentsAreTheClientSpans: true });
  expect(JSON.parse(execFileSync(process.execPath, [program], { encoding: 'utf8' }))).toEqual({
    // The control shows that the instrumentation is at work; without it the rest would hold vacuously.
    control: traced(THEIRS),
    retried: traced(OURS, OURS, OURS),
    oursInAHook: traced(OURS, OURS),
    plainInAHook: traced(THEIRS, OURS),
    durations: 8,
  });
});
