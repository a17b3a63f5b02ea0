import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Project, ROOT, readJson } from './project.js';

// A rule whose pattern matches nothing passes every lint. So each is shown a file that breaks it.
const imports = (from) => `import '${from}';\n`;
const PURE = ['policy', 'policy/admission', 'headers'];
const SHARED = ['context', 'config', 'stores', 'redis', 'explain', 'cli', 'telemetry'];
const up = (folder) => '../'.repeat(folder.split('/').length);
const each = (folders, targets) =>
  folders.flatMap((folder) => targets.map((target) => [folder, imports(target.replace('src/', up(folder)))]));

const FORBIDDEN = [
  ...each(PURE, ['node:fs', 'node:timers/promises', 'src/telemetry/names.js', 'src/context/inbound.js']),
  ...each(PURE, ['src/config/schema.js', 'src/stores/store.js', 'src/redis/index.js', 'src/explain/printable.js']),
  ...each([...PURE, ...SHARED, 'express', 'register'], ['got', 'src/client/errors.js', 'src/index.js']),
  ...each([...PURE, ...SHARED, 'client', 'register'], ['express', 'src/express/guard.js']),
  ...each([...PURE, ...SHARED, 'client', 'express'], ['@opentelemetry/sdk-node']),
  ...each([...PURE, ...SHARED.slice(0, -1), 'client', 'express'], ['@opentelemetry/api']),
  ...PURE.flatMap((folder) => ['setTimeout(() => {});\n', 'performance.now();\n'].map((source) => [folder, source])),
];

const ALLOWED = [
  ...each(['client'], ['got', 'src/policy/decide.js', 'src/context/inbound.js', 'src/telemetry/names.js']),
  ...each(['express'], ['express', 'src/headers/wire.js', 'src/context/inbound.js']),
  ...each(['telemetry'], ['@opentelemetry/api']),
  ...each(['register'], ['@opentelemetry/sdk-node']),
  ...each(PURE, ['src/policy/vocabulary.js', 'src/headers/wire.js']),
];

test('the linter refuses each import across a boundary, and no other', async () => {
  const project = new Project('lint');
  project.write('biome.json', { ...readJson(ROOT, 'biome.json'), $schema: undefined, vcs: undefined });
  const files = [...FORBIDDEN, ...ALLOWED].map(([folder, source], index) => {
    project.write(`src/${folder}/case-${index}.ts`, source);
    return { name: `case-${index}.ts`, case: `${folder}: ${source.trim()}`, forbidden: index < FORBIDDEN.length };
  });
  const args = ['lint', '--reporter=github', '--max-diagnostics=none', 'src'];
  const { stdout } = await project.run(join(ROOT, 'node_modules/.bin/biome'), args);
  const refusals = stdout.split('\n').filter((line) => line.startsWith('::error title=lint/style/noRestricted'));
  const misjudged = files.filter(({ name, forbidden }) => forbidden !== refusals.some((line) => line.includes(name)));
  expect(misjudged.map((file) => file.case)).toEqual([]);
});

test('every folder of src/ has a rule', () => {
  const folders = readdirSync(join(ROOT, 'src'), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(FORBIDDEN.map(([folder]) => folder)).toEqual(expect.arrayContaining(folders.map(({ name }) => name)));
});
