// Writes the tables of a Markdown page, between its markers, and a chart beside it, from `bench:storm --json` files.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { chart } from './report/chart.js';
import { markdown, replaceBetweenMarkers } from './report/markdown.js';
import { sheetOf } from './report/sheet.js';
import { readResults } from './results.js';
import { allCases } from './scenarios/index.js';

const CHART = 'storm.svg';

try {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { page: { type: 'string', default: 'docs/benchmarks.md' } },
  });
  const files = positionals.map(readResults);
  const [first] = files;
  if (!first) throw new Error('Usage: npm run bench:storm:render -- RESULTS.json... [--page docs/benchmarks.md]');
  for (const field of ['machine', 'versions', 'scale'] as const) {
    if (files.some((file) => !isDeepStrictEqual(file[field], first[field]))) {
      throw new Error(`These files cannot share a table: they differ in ${field}.`);
    }
  }

  const runs = files.flatMap((file) => file.runs);
  const cases = allCases(first.scale);
  const sheets = cases.map((theCase) => sheetOf(theCase, runs)).filter((sheet) => sheet.cells.length > 0);
  const page = replaceBetweenMarkers(readFileSync(values.page, 'utf8'), markdown({ ...first, runs }, sheets, CHART));
  writeFileSync(join(dirname(values.page), CHART), chart(cases, runs));
  writeFileSync(values.page, page);
  console.log(`Wrote ${sheets.length} tables to ${values.page}, and ${CHART} beside it.`);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
