import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkPackage, createPackageFromTarballData } from '@arethetypeswrong/core';
import { publint } from 'publint';
import { formatMessage } from 'publint/utils';
import { asInstalled, ENTRY_POINTS, manifest, Project, ROOT, release, SLOW_MS } from './project.js';

let sources;
beforeAll(async () => {
  sources = await release();
}, SLOW_MS);

const quietly = (stdout) => ({ status: 0, stdout, stderr: '' });
const LIBRARIES = ENTRY_POINTS.filter((entry) => entry !== 'stormbrake/register');

const FIRST_USE = `
const app = express();
let failures = 1;
app.use(guard(), rateLimit({ limit: 5, windowMs: 60_000 }));
app.get('/', (req, res) => res.status(failures-- > 0 ? 503 : 200).json(req.get('stormbrake-attempt')));
const server = app.listen(0, '127.0.0.1', async () => {
  console.log('attempt', await createClient().get('http://127.0.0.1:' + server.address().port).json());
  server.close();
});`;

describe.each(['tarball', 'gitUrl'])('installed from the %s', (source) => {
  const project = new Project(source);
  const node = (...args) => project.run(process.execPath, args);
  let installation;
  beforeAll(async () => {
    installation = await project.install(sources[source]);
  }, SLOW_MS);

  test('npm warns of nothing', () => {
    // This one is about the machine's own .npmrc.
    const stderr = installation.stderr.replace(/^npm warn Unknown (?:user|global|env) config .*\n/gm, '');
    expect({ ...installation, stderr }).toEqual(quietly(expect.stringMatching(/added \d+ packages/)));
  });

  test.each(LIBRARIES)(
    '%s is one module to import and to require, with no optional peer and no warning',
    async (entry) => {
      const program = `
      const required = require('${entry}');
      import('${entry}').then((imported) => {
        const names = Object.keys(imported);
        console.log(names.length > 0 && names.every((name) => imported[name] === required[name]));
      });`;
      expect(await node('--pending-deprecation', '--eval', program)).toEqual(quietly('true\n'));
    },
  );

  test('stormbrake/register says what to install', async () => {
    const { status, stderr } = await node('--import', 'stormbrake/register', '--eval', '');
    expect([status, stderr]).toEqual([1, expect.stringContaining('npm install @opentelemetry/sdk-node')]);
  });

  test('the command runs', async () => {
    const stormbrake = (...args) => project.run(join(project.path, 'node_modules/.bin/stormbrake'), args);
    expect(await stormbrake('--version')).toEqual(quietly(`${manifest.version}\n`));
    for (const command of ['explain', 'check']) {
      expect(await stormbrake(command, '--help')).toEqual(quietly(expect.stringContaining(`stormbrake ${command}`)));
    }
    project.write('policy.yaml', '{}');
    expect(await stormbrake('check', 'policy.yaml')).toMatchObject({ status: 0, stderr: '' });
  });

  test('it holds what was just built, and no source, test or tool', () => {
    const installed = join(project.path, 'node_modules/stormbrake');
    const promised = manifest.files.map((pattern) => pattern.split('/')[0]);
    const present = readdirSync(installed).filter((name) => name !== 'node_modules');
    expect(present.sort()).toEqual([...promised, 'LICENSE', 'README.md', 'package.json'].sort());
    expect(readdirSync(join(installed, 'dist'))).not.toContain('stale.js');
  });

  describe('with Express beside it', () => {
    beforeAll(() => project.install(sources[source], ...asInstalled('express')), SLOW_MS);

    test.each([
      ['mjs', (names, from) => `import ${names} from '${from}';`],
      ['cjs', (names, from) => `const ${names} = require('${from}');`],
    ])('a client retries through the middleware in a .%s file', async (extension, load) => {
      const loads = [
        load('express', 'express'),
        load('{ createClient }', 'stormbrake'),
        load('{ guard, rateLimit }', 'stormbrake/express'),
      ];
      project.write(`app.${extension}`, loads.join('\n') + FIRST_USE);
      expect(await node(`app.${extension}`)).toEqual(quietly('attempt 2\n'));
    });
  });
});

describe('the tarball', () => {
  const bytes = () => new Uint8Array(readFileSync(sources.tarball));

  test('passes publint', async () => {
    const { messages, pkg } = await publint({ pack: { tarball: bytes().buffer }, strict: true, level: 'warning' });
    expect(messages.map((message) => formatMessage(message, pkg))).toEqual([]);
  });

  test(
    'passes are-the-types-wrong',
    async () => {
      const { entrypoints, problems }: any = await checkPackage(createPackageFromTarballData(bytes()));
      expect(Object.keys(entrypoints)).toEqual(Object.keys(manifest.exports));
      // That rule is for a Node that cannot require an ES module, and `engines` admits none.
      expect(problems.filter(({ kind }) => kind !== 'CJSResolvesToESM')).toEqual([]);
    },
    SLOW_MS,
  );
});

const TYPED_ROUTES = `
import express, { type RequestHandler } from 'express';
import { guard, idempotency, rateLimit } from 'stormbrake/express';
const limit = rateLimit({ limit: 1, windowMs: 1 });
export const all: RequestHandler[] = [guard(), limit];
express()
  .use(guard(), limit)
  .use('/a', [limit])
  .post('/a/:id', guard(), limit, idempotency({ scope: (req) => req.ip }), (req, res) => {
    res.json([req.params.id.toUpperCase(), req.body.any, req.query.any, res.locals.any.thing]);
  })
  .get<{ id: string }, number>('/b/:id', limit, (req, res) => void res.json(req.params.id.length));
`;

describe('with every optional peer installed', () => {
  const project = new Project('peers');
  beforeAll(async () => {
    const peers = [...Object.keys(manifest.peerDependencies), 'ioredis', 'redis', '@types/express', '@types/node'];
    await project.install('--ignore-scripts', sources.tarball, ...asInstalled(...new Set(peers)));
    copyFileSync(join(ROOT, 'test/package/list-loaded.mjs'), join(project.path, 'list-loaded.mjs'));
  }, SLOW_MS);

  // What each entry point alone may load, and must: that shows that the list sees loads at all.
  const OWN = {
    stormbrake: ['stormbrake/dist/client', 'got'],
    'stormbrake/express': ['stormbrake/dist/express', 'ipaddr.js'],
    'stormbrake/redis': ['stormbrake/dist/redis'],
    'stormbrake/config': ['yaml'],
    'stormbrake/register': ['stormbrake/dist/register', '@opentelemetry/sdk-node'],
  };
  const NOBODYS = ['express', 'ioredis', 'redis', '@redis/client', 'stormbrake/dist/cli', 'stormbrake/dist/explain'];

  test.each(ENTRY_POINTS)("%s loads no other entry point's dependency", async (entry) => {
    const env = { OTEL_TRACES_EXPORTER: 'none', OTEL_METRICS_EXPORTER: 'none', OTEL_LOGS_EXPORTER: 'none' };
    const { stdout, stderr } = await project.must(process.execPath, ['list-loaded.mjs', entry], { env });
    // The SDK has a use of its own for yaml.
    const watched = [...Object.values(OWN).flat(), ...NOBODYS].filter(
      (name) => name !== 'yaml' || LIBRARIES.includes(entry),
    );
    expect(watched.filter((name) => stdout.includes(`/node_modules/${name}/`))).toEqual(OWN[entry]);
    expect(stderr).toBe('');
  });

  test(
    'the declarations compile whole, from an ES module and from CommonJS',
    async () => {
      const source = ENTRY_POINTS.map((entry, index) => `export * as entry${index} from '${entry}';`).join('\n');
      for (const file of ['types.mts', 'types.cts']) project.write(file, source + TYPED_ROUTES);
      const strictest = { noEmit: true, skipLibCheck: false, exactOptionalPropertyTypes: true };
      const { stdout, stderr } = await project.compile(['types.mts', 'types.cts'], { ...strictest, listFiles: true });
      expect(stdout).toContain('node_modules/stormbrake/dist/express/index.d.ts');
      // Other packages' declarations are not ours to mend.
      const ours = stdout
        .split('\n')
        .filter((line) => / TS\d+:/.test(line) && !/^node_modules\/(?!stormbrake)/.test(line));
      expect([ours, stderr]).toEqual([[], '']);
    },
    SLOW_MS,
  );
});
