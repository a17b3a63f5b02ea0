import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { scratchFile } from '../support/scratch.js';
import { stormbrake } from './run.js';

const SAMPLE = fileURLToPath(new URL('../fixtures/policy/stormbrake.yaml', import.meta.url));

test('prints the effective policy, which is itself a policy file', async () => {
  const { status, stdout } = await stormbrake(['check', SAMPLE]);
  expect(status).toBe(0);
  expect(parse(stdout)).toMatchObject({
    client: {
      destinations: {
        github: { deadlineMs: '20s', attemptTimeoutMs: '10s', rate: { windowMs: '1h' }, reviewedAt: '2026-03-15' },
        'https://pay.example.com': { attemptTimeoutMs: '1500ms', backoff: { baseMs: '100ms', capMs: '20s' } },
      },
    },
    quotas: { api: { algorithm: 'token-bucket', windowMs: '2min' } },
  });
  const again = await stormbrake(['check', scratchFile('p.yaml', stdout)]);
  expect(parse(again.stdout)).toEqual(parse(stdout));
});

test.each([
  [1, [], 'client:\n  deadlinMs: 5s', /p\.yaml:2: .* Did you mean "deadlineMs"\?\n$/],
  [0, [], 'client:\n  connectTimeoutMs: 1 min', /p\.yaml:2: warning: .* never fires/],
  [1, ['--strict'], 'client:\n  connectTimeoutMs: 1 min', /warning/],
  [0, ['--strict'], 'version: 1', /^$/],
  [2, ['other.yaml'], 'version: 1', /Name one policy file/],
])('exits with %d for %j and %j', async (status, args, text, stderr) => {
  const result = await stormbrake(['check', scratchFile('p.yaml', text), ...args]);
  expect(result).toMatchObject({ status, stderr: expect.stringMatching(stderr) });
});

test('prints no escape that the file holds', async () => {
  const file = scratchFile('p.yaml', 'guard: { maxConcurrent: 1, source: "\\e[2J\\u202e", reviewedAt: 2020-01-01 }');
  const { stdout, stderr } = await stormbrake(['check', file]);
  expect(stderr).toContain('Check it against \\u{1b}[2J');
  expect(stdout + stderr).toMatch(/^[\n -~]+$/);
});
