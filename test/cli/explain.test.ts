import { gzipSync } from 'node:zlib';
import express from 'express';
import { Progress } from '../../src/cli/progress.js';
import { explain, formatReport } from '../../src/explain/index.js';
import { asJaeger, asOtlp, storm } from '../explain/scene.js';
import { scratchFile } from '../support/scratch.js';
import { listen } from '../support/server.js';
import { stormbrake } from './run.js';

const spans = storm();
const report = explain(asOtlp(spans));
const json = async (...args) => JSON.parse((await stormbrake(['explain', '--json', ...args])).stdout);

test('reads standard input, and prints the report', async () => {
  const result = await stormbrake(['explain', '-'], JSON.stringify(asJaeger(spans)));
  expect(result).toMatchObject({ status: 0, stdout: formatReport(report) });
});

test('joins traces that are spread over files of different formats', async () => {
  const first = scratchFile('a.json', JSON.stringify(asJaeger(spans.filter(({ service }) => service === 'web'))));
  const second = scratchFile('b.json', JSON.stringify(asOtlp(spans.filter(({ service }) => service !== 'web'))));
  expect(await json(first, second)).toEqual(report);
});

test.each([
  [/standard input: it is empty/, ''],
  [/It holds OTLP metrics/, '{"resourceMetrics":[]}'],
  [/Zipkin's format/, '[{"traceId":"1","id":"2","localEndpoint":{}}]'],
  [/a Jaeger search that found nothing/, '{"data":[],"total":0}'],
  [/an error from Jaeger: gone\\u\{1b\}/, '{"data":null,"errors":[{"msg":"gone\\u001b"}]}'],
  [/holds no spans\. Expected a Jaeger/, '{"name":"stormbrake"}'],
  [/uncompressed UTF-8/, gzipSync('{}')],
])('names what is wrong with its input: %s', async (message, input) => {
  expect(await stormbrake(['explain'], input)).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
});

test.each([
  [['explain', 'absent.json'], 1, /Could not read absent\.json: ENOENT/],
  [['explain', 'a.json', '--service', 'web'], 2, /need a Jaeger URL/],
  [['explain', 'http://127.0.0.1:1', '--since', '5'], 2, /--since is "5", but it must be a duration/],
  [['explain', '--jsno'], 2, /Unknown option '--jsno'/],
  [['expalin'], 2, /There is no command "expalin"/],
])('%j exits with %d', async (args, status, message) => {
  expect(await stormbrake(args)).toEqual({ status, stdout: '', stderr: expect.stringMatching(message) });
});

describe('with a URL', () => {
  test('falls back to the older API, under a base path and with credentials', async () => {
    let asked;
    const app = express().get('/jaeger/api/traces', (req, res) => {
      asked = req;
      res.json(asJaeger(spans));
    });
    const url = (await listen(app)).url.replace('//', '//me:p%40ss@');
    const found = await json(`${url}/jaeger/search?service=web`, '--since', '2 min', '--limit', '30');
    expect(found).toEqual({ ...report, sampling: [expect.stringMatching(/stopped at 30 traces/)] });
    expect(asked.query).toMatchObject({ service: 'web', limit: '30' });
    expect(asked.query.end - asked.query.start).toBe(120e6);
    expect(asked.headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  });

  test('reports a refusal without the password', async () => {
    const { url } = await listen((_req, res) => res.writeHead(401).end('who?'));
    const { status, stderr } = await stormbrake(['explain', url.replace('//', '//me:secret@'), '--service', 'web']);
    expect([status, stderr]).toEqual([1, `stormbrake: ${url} answered 401: who?\n`]);
  });
});

test.each([
  [true, '\r1000\x1b[K\r1500\x1b[K\r3000\x1b[K\r\x1b[K'],
  [false, '1000\n3000\n'],
])('progress is silent at first, and then paced (terminal: %s)', (isTTY, expected) => {
  let written = '';
  let nowMs = 0;
  const progress = new Progress({ isTTY, write: (text) => (written += text) }, () => nowMs);
  for (nowMs of [500, 1000, 1100, 1500, 3000]) progress.show(() => String(nowMs));
  progress.clear();
  expect(written).toBe(expected);
});
