import { createReadStream } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { parseArgs } from 'node:util';
import { parseDuration } from '../config/duration.js';
import { analyse } from '../explain/analyse.js';
import { formatReport } from '../explain/text.js';
import { TraceError } from '../explain/trace-error.js';
import { Traces } from '../explain/traces.js';
import { figure } from '../explain/words.js';
import { CommandError, UsageError } from './command.js';
import { download, nameOf, reasonOf, type Search } from './jaeger.js';
import { Progress } from './progress.js';

export const usage = `Usage: stormbrake explain SOURCE... [--json]

SOURCE is a Jaeger JSON download, OTLP JSON or JSON Lines, - for standard input, or a Jaeger URL.

  --json           print the report as JSON
  --service NAME   with a URL: the service whose traces to read
  --since TIME     with a URL: how far back to look, such as 15m or "2 hours" (default 1h)
  --limit COUNT    with a URL: the most traces to read (default 2000)
`;

const isUrl = (source: string): boolean => /^https?:\/\//i.test(source);

function readArguments(args: string[]): { sources: string[]; json: boolean; search: Search } {
  const text = { type: 'string' } as const;
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { json: { type: 'boolean' }, service: text, since: text, limit: text },
  });
  if (positionals.length === 0 && process.stdin.isTTY) throw new UsageError('Name a file or a Jaeger URL.');
  const sources = positionals.length > 0 ? positionals : ['-'];
  const { service, since = '1h', limit = '2000', json = false } = values;
  if ((service ?? values.since ?? values.limit) !== undefined && !sources.some(isUrl)) {
    throw new UsageError('--service, --since and --limit need a Jaeger URL, which begins with http:// or https://.');
  }
  const period = parseDuration(since);
  if ('mustBe' in period) throw new UsageError(`--since is "${since}", but it must be ${period.mustBe}.`);
  if (!/^[1-9]\d{0,6}$/.test(limit)) throw new UsageError(`--limit is "${limit}", but it must be a count of traces.`);
  return { sources, json, search: { service, sinceMs: period.ms, limit: Number(limit) } };
}

async function read(name: string, bytes: AsyncIterable<Uint8Array>, traces: Traces, progress: Progress): Promise<void> {
  const writer = traces.writer(name);
  const decoder = new StringDecoder();
  let size = 0;
  try {
    for await (const chunk of bytes) {
      size += chunk.length;
      writer.write(decoder.write(chunk as Buffer));
      progress.show(() => `Reading: ${figure(Math.round(size / 1e6))} MB, ${figure(traces.spanCount)} spans`);
    }
    writer.end();
  } catch (error) {
    throw new CommandError(error instanceof TraceError ? error.message : `Could not read ${name}: ${reasonOf(error)}.`);
  }
}

async function readJaeger(source: string, search: Search, traces: Traces, progress: Progress): Promise<void> {
  if (!URL.canParse(source)) throw new UsageError('The Jaeger URL is not a valid URL.');
  const url = new URL(source);
  const waiting = setInterval(() => progress.show(() => 'Waiting for Jaeger'), 500);
  const { body, searched } = await download(url, search).finally(() => clearInterval(waiting));
  const before = traces.byId.size;
  await read(nameOf(url), body, traces, progress);
  if (searched && traces.byId.size - before >= search.limit) {
    traces.samplingSigns.push(
      `Jaeger stopped at ${figure(search.limit)} traces, so the start of the fault may be missing. Raise --limit.`,
    );
  }
}

export async function run(args: string[]): Promise<number> {
  const { sources, json, search } = readArguments(args);
  const traces = new Traces();
  const progress = new Progress(process.stderr);
  let output: string;
  try {
    for (const source of sources) {
      if (isUrl(source)) await readJaeger(source, search, traces, progress);
      else if (source === '-') await read('standard input', process.stdin, traces, progress);
      else await read(source, createReadStream(source), traces, progress);
    }
    const report = analyse(traces, (share) => progress.show(() => `Analysing: ${Math.round(share * 100)}%`));
    output = json ? `${JSON.stringify(report, null, 2)}\n` : formatReport(report);
  } finally {
    progress.clear();
  }
  // A program that reads only the fields it knows would hide these from the person who runs it.
  if (json) for (const warning of traces.warnings) console.error(`stormbrake: ${warning}`);
  process.stdout.write(output);
  return 0;
}
