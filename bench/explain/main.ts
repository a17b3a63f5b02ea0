// Times the built `stormbrake explain` on large files, and reports its peak memory.
import { execFile } from 'node:child_process';
import { createWriteStream, mkdtempSync, rmSync, statSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { parseArgs, promisify } from 'node:util';
import { numberFrom } from '../flags.js';
import { INPUTS, SPANS_PER_COPY } from './inputs.js';

const COMMAND = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));
const REPORT_PEAK = "data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))";

const { values } = parseArgs({
  options: {
    inputs: { type: 'string', default: Object.keys(INPUTS).join() },
    spans: { type: 'string', default: '125000,500000' },
  },
});

async function measure(path: string, name: string, wanted: string): Promise<object> {
  const input = INPUTS[name];
  if (!input) throw new Error(`--inputs has "${name}", but it must have only ${Object.keys(INPUTS).join(', ')}.`);
  const copies = Math.ceil(numberFrom('spans', wanted, 1, 3e6) / SPANS_PER_COPY);
  await pipeline(input(copies), createWriteStream(path));

  const startMs = performance.now();
  const args = ['--import', REPORT_PEAK, COMMAND, 'explain', path, '--json'];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args);
  const seconds = (performance.now() - startMs) / 1000;
  const { origin, traces } = JSON.parse(stdout);
  if (origin !== 'stock-inventory') throw new Error(`The origin in ${name} is stock-inventory, not ${origin}.`);
  return {
    input: name,
    spans: copies * SPANS_PER_COPY,
    traces,
    'file MB': Math.round(statSync(path).size / 1e6),
    seconds: Number(seconds.toFixed(1)),
    'peak MB': Math.round((Number(stderr.trim().split('\n').at(-1)) * 1024) / 1e6),
  };
}

const folder = mkdtempSync(join(tmpdir(), 'stormbrake-explain-'));
const removeFolder = (): void => rmSync(folder, { recursive: true, force: true });
process.on('exit', removeFolder).on('SIGINT', () => process.exit(130));

const rows: object[] = [];
for (const name of values.inputs.split(',')) {
  for (const spans of values.spans.split(',')) rows.push(await measure(join(folder, 'traces.json'), name, spans));
}
console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}`);
console.table(rows);
