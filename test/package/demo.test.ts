import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { listen, until } from '../support/server.js';

const SLOW_MS = 120_000;
const cleanEnv = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('OTEL_')));
const groups: number[] = [];

/** Each program leads its own process group, which is how everything that it starts is found. */
function launch(command, args, env = {}) {
  const child = spawn(command, args, { detached: true, env: { ...cleanEnv, FORCE_COLOR: '0', ...env } });
  const program = { pid: child.pid as number, out: '', err: '', ended: once(child, 'close') };
  child.stdout.setEncoding('utf8').on('data', (chunk) => (program.out += chunk));
  child.stderr.setEncoding('utf8').on('data', (chunk) => (program.err += chunk));
  groups.push(program.pid);
  return program;
}

function runningIn(group) {
  return execFileSync('ps', ['-A', '-o', 'pid=,pgid=,stat='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, pgid, state]) => Number(pgid) === group && !state.startsWith('Z'))
    .map(([pid]) => Number(pid));
}

afterEach(() => {
  for (const group of groups.splice(0)) if (runningIn(group).length > 0) process.kill(-group, 'SIGKILL');
});

async function otlpReceiver() {
  const bodies = { '/v1/traces': '', '/v1/metrics': '' };
  const { url } = await listen(async (req, res) => {
    const body = await text(req);
    bodies[req.url] += body;
    res.end();
  });
  return { url, bodies };
}

/** Makes each Node process write down the ports that it listens on and connects to. */
function watchPorts() {
  const directory = mkdtempSync(join(tmpdir(), 'stormbrake-demo-'));
  const [preload, log] = [join(directory, 'preload.cjs'), join(directory, 'ports')];
  writeFileSync(
    preload,
    `const { Socket, Server } = require('node:net');
     const note = (line) => require('node:fs').appendFileSync(${JSON.stringify(log)}, line + '\\n');
     const { connect } = Socket.prototype;
     const { listen } = Server.prototype;
     Socket.prototype.connect = function (...args) {
       const { host, port } = args.flat()[0];
       note('connect ' + host + ':' + port);
       return connect.apply(this, args);
     };
     Server.prototype.listen = function (...args) {
       this.once('listening', () => note('listen ' + this.address().address + ':' + this.address().port));
       return listen.apply(this, args);
     };`,
  );
  return {
    env: { NODE_OPTIONS: `--require ${JSON.stringify(preload)}`, npm_config_update_notifier: 'false' },
    read() {
      const lines = readFileSync(log, 'utf8').split('\n');
      rmSync(directory, { recursive: true });
      const of = (verb) => new Set(lines.filter((line) => line.startsWith(verb)).map((line) => line.split(' ')[1]));
      return { listened: of('listen'), connected: of('connect') };
    },
  };
}

describe('npm start -- --once', () => {
  test(
    'prints the comparison, talks only to its own services, and leaves nothing running',
    async () => {
      const ports = watchPorts();
      const demo = launch('npm', ['start', '--', '--once'], ports.env);
      const [code] = await demo.ended;

      expect({ code, err: demo.err }).toEqual({ code: 0, err: '' });
      expect(runningIn(demo.pid)).toEqual([]);
      const [, stock, braked] = /Requests received while it was down +(\d+) +(\d+)/.exec(demo.out) ?? [];
      expect(Number(braked)).toBeGreaterThan(0);
      expect(Number(braked)).toBeLessThan(Number(stock));
      expect(demo.out).toMatch(/Served, of all +\d+ of 200 .* \d+ of 200/);
      expect(demo.out).toMatch(/trace [0-9a-f]{32}\n +web +█+/);
      expect(demo.out.split('\n').filter((line) => line.length > 100)).toEqual([]);

      const { listened, connected } = ports.read();
      expect([...listened]).toEqual(Array(6).fill(expect.stringMatching(/^127\.0\.0\.1:/)));
      expect(connected).toEqual(listened);
    },
    SLOW_MS,
  );

  test(
    'exports the printed trace and the metrics when an endpoint is set',
    async () => {
      const { url, bodies } = await otlpReceiver();
      const demo = launch('npm', ['start', '--', '--once', '--outage', '1'], { OTEL_EXPORTER_OTLP_ENDPOINT: url });

      expect(await demo.ended).toEqual([0, null]);
      expect(demo.out).toContain(`also sent to ${url}`);
      expect(bodies['/v1/traces']).toContain(/trace ([0-9a-f]{32})/.exec(demo.out)?.[1]);
      expect(bodies['/v1/traces']).toContain('stock-inventory');
      expect(bodies['/v1/metrics']).toContain('stormbrake.server.retry.ratio');
    },
    SLOW_MS,
  );
});

describe('a run that is cut short leaves nothing running', () => {
  test.each([
    ['Ctrl-C', (pid) => process.kill(-pid, 'SIGINT'), [130, null], /^$/],
    ['SIGKILL to the parent', (pid) => process.kill(pid, 'SIGKILL'), [null, 'SIGKILL'], /^$/],
    [
      'a service that dies',
      (pid) => process.kill(runningIn(pid).find((other) => other !== pid) as number, 'SIGKILL'),
      [1, null],
      /service ended with SIGKILL/,
    ],
  ])(
    '%s',
    async (_name, cut, ending, message) => {
      const demo = launch(process.execPath, ['build/demo/main.js']);
      await until(() => demo.out.includes('all healthy'), 60_000);
      expect(runningIn(demo.pid)).toHaveLength(7);
      cut(demo.pid);

      expect(await demo.ended).toEqual(ending);
      expect(demo.err).toMatch(message);
      await until(() => runningIn(demo.pid).length === 0);
    },
    SLOW_MS,
  );
});

test(
  'service.js and traffic.js make a chain from the environment, and flush on SIGTERM',
  async () => {
    const { url, bodies } = await otlpReceiver();
    async function service(env) {
      const program = launch(process.execPath, ['build/demo/service.js'], { OTEL_EXPORTER_OTLP_ENDPOINT: url, ...env });
      await until(() => program.out.includes('\n'), 60_000);
      return { program, url: /http:\S+/.exec(program.out)?.[0] };
    }
    const inventory = await service({ ROLE: 'inventory' });
    const web = await service({ ROLE: 'web', DOWNSTREAM: inventory.url });
    const traffic = launch(process.execPath, ['build/demo/traffic.js'], {
      TARGET: web.url,
      FAULT_TARGET: inventory.url,
      FAULTS: 'outage,quota',
      HEALTHY_SECONDS: '0.5',
      FAULT_SECONDS: '0.5',
      DURATION_SECONDS: '2',
    });

    expect(await traffic.ended).toEqual([0, null]);
    expect(traffic.out).toMatch(/outage begins.*\nquota begins.*\nDone/);
    for (const { program } of [web, inventory]) {
      process.kill(program.pid, 'SIGTERM');
      expect(await program.ended).toEqual([0, null]);
    }
    expect(bodies['/v1/traces']).toContain('call GET');
    expect(bodies['/v1/metrics']).toContain('stormbrake.client.attempts');
    expect(bodies['/v1/metrics']).toContain('service.instance.id');
  },
  SLOW_MS,
);
