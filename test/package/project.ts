import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const SLOW_MS = 600_000;

export const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
export const manifest = readJson(ROOT, 'package.json');

/** `stormbrake`, `stormbrake/express` and so on. */
export const ENTRY_POINTS = Object.keys(manifest.exports)
  .filter((path) => !path.endsWith('.json'))
  .map((path) => `stormbrake${path.slice(1)}`);

// `npm run -s` would pass its silence on to the npm under test, and its prefix would point that one at the checkout.
const INHERITED =
  /^(?:npm_(?:config_(?:loglevel|local_prefix)|package|lifecycle)|OTEL_|NODE_(?:ENV|OPTIONS|PATH|NO_WARNINGS)|GIT_)/;
const userEnv = Object.fromEntries(Object.entries(process.env).filter(([name]) => !INHERITED.test(name)));

const scratch = mkdtempSync(join(tmpdir(), 'stormbrake-package-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }), SLOW_MS);

/** A folder outside the checkout, in which commands run as they would for a user. */
export class Project {
  readonly path: string;

  constructor(name) {
    this.path = join(scratch, name);
    mkdirSync(this.path);
  }

  write(file, content) {
    mkdirSync(dirname(join(this.path, file)), { recursive: true });
    writeFileSync(join(this.path, file), typeof content === 'string' ? content : JSON.stringify(content));
  }

  run(command, args, { env = {}, folder = '.', timeout = SLOW_MS } = {}): Promise<any> {
    const options = { cwd: join(this.path, folder), env: { ...userEnv, ...env }, timeout, maxBuffer: 2 ** 26 };
    return new Promise((resolve) => {
      execFile(command, args, options, (error, stdout, stderr) =>
        resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
      );
    });
  }

  async must(command, args, options?) {
    const result = await this.run(command, args, options);
    if (result.status === 0) return result;
    throw new Error(`${command} ${args.join(' ')} ended with ${result.status}:\n${result.stdout}${result.stderr}`);
  }

  install(...args) {
    this.write('package.json', { private: true, type: 'module' });
    return this.must('npm', [
      'install',
      '--prefer-offline',
      '--no-audit',
      '--no-fund',
      '--no-update-notifier',
      ...args,
    ]);
  }

  /** Compiles with the checkout's compiler, against this project's packages alone. */
  compile(include, compilerOptions = {}) {
    const strict = { strict: true, target: 'es2023', module: 'nodenext', types: ['node'], ...compilerOptions };
    this.write('tsconfig.json', { compilerOptions: strict, include });
    return this.run(join(ROOT, 'node_modules/.bin/tsc'), ['--project', '.', '--pretty', 'false']);
  }
}

/** The versions that this run of the tests is using, so that a run on a newer got also installs that got. */
export const asInstalled = (...names) =>
  names.map((name) => `${name}@${readJson(ROOT, 'node_modules', name, 'package.json').version}`);

/** A git repository of the working tree, uncommitted changes included, with nothing built, and its tarball. */
export async function release() {
  const repository = new Project('repository');
  const { stdout } = await repository.must('git', [
    '-C',
    ROOT,
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
  ]);
  for (const file of stdout.split('\0')) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository.path, file));
  }
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const step of [['init'], ['add', '.'], [...author, 'commit', '--no-verify', '-m', 'Release']]) {
    await repository.must('git', step);
  }
  symlinkSync(join(ROOT, 'node_modules'), join(repository.path, 'node_modules'));
  repository.write('dist/stale.js', '');
  await repository.must('npm', ['pack', '--pack-destination', scratch]);
  return { gitUrl: `git+file://${repository.path}`, tarball: join(scratch, `stormbrake-${manifest.version}.tgz`) };
}
