import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { certificate } from '../support/tls.js';
import { fencesOf, PAGES } from './fences.js';
import { asInstalled, manifest, Project, ROOT, release, SLOW_MS } from './project.js';
import { startStandIns } from './stand-ins.js';

// CONTRIBUTING.md says how to write an example.
const BESIDE = [
  '@types/express',
  '@types/node',
  'compression',
  'dataloader',
  'express-rate-limit',
  'ioredis',
  'ky',
  'redis',
];
const CODE = ['ts', 'js'];
const NOT_CODE = ['sh', 'console', 'text', 'json', 'yaml', 'http', 'promql', 'nginx', 'mermaid'];

const fences = PAGES.flatMap((page) => fencesOf(page));
const examples = fences.filter(({ language }) => CODE.includes(language));

const faulty = (source, complaint) => ({ ...fencesOf('control', `\`\`\`ts\n${source}\n\`\`\``)[0], complaint });
const IMPORTS = "import express from 'express';\nimport { createClient } from 'stormbrake';\n";
const CONTROLS = [
  faulty(`${IMPORTS}createClient({ deadline: 5 });`, /TS2561|TS2353/),
  faulty(`${IMPORTS}createClient({ deadlineMs: -1 });`, /deadlineMs/),
  faulty(
    `${IMPORTS}createClient()('https://api.example.com').json().then(() => Promise.reject(Error('late')));`,
    /late/,
  ),
  faulty(`${IMPORTS}express().use((_req, res) => void res.sendStatus(500)).listen(3000);`, /GET \/ with 500/),
  faulty(
    "import { lookup } from 'node:dns/promises';\nthrow Error((await lookup('a.test')).address);",
    /Error: 127\.0\.0\.1/,
  ),
  faulty("process.emitWarning('careful');", /careful/),
].map((control, line) => ({ ...control, line }));

const project = new Project('examples');
const folderOf = ({ page, line }) => `examples/${page.replace(/\W/g, '-')}-${line}`;
// A block with a title is written under that name, so that other examples of its page can read or import it.
const fileOf = ({ language, source, title }) =>
  title ?? `example.${/\brequire\(/.test(source) && !/^import /m.test(source) ? 'c' : ''}${language}`;
let compilerOutput: string[];
let tls;

beforeAll(async () => {
  const { tarball } = await release();
  const packages = new Set([...Object.keys(manifest.peerDependencies), ...BESIDE]);
  await project.install('--ignore-scripts', tarball, ...asInstalled(...packages));
  copyFileSync(join(ROOT, 'test/package/run-example.mjs'), join(project.path, 'run-example.mjs'));
  tls = await certificate();
  project.write('stand-in.pem', tls.cert);

  for (const example of [...examples, ...CONTROLS]) {
    const shown = fences.filter(({ page, title }) => page === example.page && title);
    for (const file of [...shown, example]) project.write(`${folderOf(example)}/${fileOf(file)}`, file.source);
  }
  const inPlace = { allowJs: true, checkJs: true, noEmit: true, skipLibCheck: true, moduleDetection: 'force' };
  const checked = [
    await project.compile(['examples/**/*.ts', 'examples/**/*.cts'], {
      ...inPlace,
      allowJs: false,
      checkJs: false,
      noEmit: false,
    }),
  ];
  const scripts = examples
    .filter(({ language }) => language === 'js')
    .map((each) => `${folderOf(each)}/${fileOf(each)}`);
  // JavaScript has no annotations to be strict about, but its options and imports are still checked.
  if (scripts.length > 0) checked.push(await project.compile(scripts, { ...inPlace, strict: false }));
  compilerOutput = checked.flatMap(({ stdout, stderr }) => `${stdout}${stderr}`.split(/\n(?! )/)).filter(Boolean);
}, SLOW_MS);

/** What is wrong with an example, or nothing. */
async function complaintsOf(example) {
  const folder = folderOf(example);
  const typeErrors = compilerOutput.filter((line) => line.startsWith(`${folder}/`));
  if (typeErrors.length > 0) return typeErrors.join('\n');

  const standIns = await startStandIns(tls);
  const borrowed = [...example.source.matchAll(/^declare (?:const|let|function) (\w+)/gm)].map(([, name]) => name);
  const env = {
    PORT: '3000',
    NODE_EXTRA_CA_CERTS: join(project.path, 'stand-in.pem'),
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${standIns.http}`,
    OTEL_NODE_RESOURCE_DETECTORS: 'env',
  };
  const args = ['../../run-example.mjs', fileOf(example).replace(/ts$/, 'js'), JSON.stringify({ standIns, borrowed })];
  const { status, stderr } = await project.run(process.execPath, args, { env, folder, timeout: 50_000 });
  return status === 0 ? stderr : `It ended with ${status}.\n${stderr}`;
}

test('every block names a language that is either run or known not to be code', () => {
  const unknown = fences.filter(({ language }) => ![...CODE, ...NOT_CODE].includes(language));
  expect(unknown.map(({ page, line, language }) => `${page}:${line} is "${language}"`)).toEqual([]);
  expect(examples.map(({ page }) => page)).toContain('README.md');
});

test('blocks are found in lists, in quotes, and between tildes', () => {
  const page =
    '1. a\n   ```ts\n   one\n   ```\n> ```js title="a.js"\n> two\n> ```\n~~~ts\nthree\n~~~\n````text\n```ts\n```\n````';
  expect(fencesOf('page', page).map(({ source }) => source)).toEqual(['one\n', 'two\n', 'three\n', '```ts\n```\n']);
});

test('the compiler complains of nothing but examples', () => {
  expect(compilerOutput.filter((line) => !line.startsWith('examples/'))).toEqual([]);
});

test.each(examples)(
  '$page:$line compiles and runs',
  async (example) => expect(await complaintsOf(example)).toBe(''),
  60_000,
);

test.each(CONTROLS)(
  'a faulty example is caught: $complaint',
  async (control) => {
    expect(await complaintsOf(control)).toMatch(control.complaint);
  },
  60_000,
);
