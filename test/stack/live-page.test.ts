import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { launchChromium, startJaegerQuery } from './jaeger-ui.js';
import { eventually, ROOT, run, scratchFolder } from './programs.js';

const TIMEOUT_MS = 180_000;
const LAPTOP = { width: 1280, height: 800 };
const PHONE = { width: 375, height: 740 };

const terminals: any[] = [];
const problems: string[] = [];
let demo;
let url: string;
let browser;
let page;

/** Runs the demo on a pseudo-terminal. Ending `script` hangs that up, which ends the demo. */
function inTerminal(flags: string) {
  const command = `exec "$NODE" build/demo/main.js --outage 1 ${flags}`;
  const env = { PATH: process.env.PATH, NODE: process.execPath, NO_COLOR: '1' };
  const child = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], { cwd: ROOT, env });
  const terminal = { child, out: '', ended: once(child, 'close') };
  child.stdout.setEncoding('utf8').on('data', (text) => (terminal.out += text));
  terminals.push(terminal);
  return terminal;
}

async function processes() {
  const lines = (await run('ps', ['-A', '-o', 'pid=,ppid=,stat='])).trim().split('\n');
  return lines.map((line) => line.trim().split(/\s+/)).filter(([, , state]) => !state.startsWith('Z'));
}

/** LIVE_SCREENSHOTS names a folder for pictures of the page, such as docs/live-page.png. */
async function photograph(name: string) {
  const folder = process.env.LIVE_SCREENSHOTS;
  if (!folder) return;
  await page.evaluate('scrollTo(0, 0)');
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
}

const state = async (): Promise<any> => (await fetch(`${url}state`)).json();

/** Presses a button, and waits until every user who came during the fault has an answer and the page shows it. */
async function cause(name: string, seconds: number) {
  await page.selectOption('#seconds', `${seconds}`);
  await page.getByRole('button', { name }).click();
  await page.locator('body[data-health=broken] button[data-fault]:disabled').first().waitFor();
  return eventually(async () => {
    const { episode, nowSeconds } = await state();
    expect(nowSeconds).toBeGreaterThan(episode.toSeconds + 5);
    expect([episode.stock.users.waiting, episode.stormbrake.users.waiting]).toEqual([0, 0]);
    expect(await page.locator('#verdicts .stock pre').textContent()).toBe(episode.stock.reportText);
    return episode;
  });
}

beforeAll(async () => {
  demo = inTerminal('');
  url = await eventually(() => {
    expect(demo.out).toContain('Ctrl-C');
    return /http:\/\/127\.0\.0\.1:\d+\//.exec(demo.out)?.[0] as string;
  }, 120_000);
  browser = await launchChromium();
  page = await browser.newPage({ viewport: LAPTOP, deviceScaleFactor: 1.5 });
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
  page.on('request', (request) => request.url().startsWith(url) || problems.push(`Asked for ${request.url()}`));
  await page.goto(url);
}, TIMEOUT_MS);

afterAll(async () => {
  await browser?.close();
  for (const { child } of terminals) child.kill('SIGKILL');
});

afterEach(() => expect(problems.splice(0)).toEqual([]));

test(
  'the comparison is printed first, and every line of every chart has data before any fault',
  async () => {
    expect(demo.out).toContain('Requests received while it was down');
    await eventually(async () => {
      expect((await state()).timeline.seconds.length).toBeGreaterThan(3);
      expect(await page.locator('.key b').allInnerTexts()).toEqual(Array(14).fill(expect.stringMatching(/^\d/)));
    });
    expect(await page.locator('#charts canvas').count()).toBe(6);
    await photograph('calm');
  },
  TIMEOUT_MS,
);

test(
  'an outage shows the storm on one side, where it began, and the waits on the other',
  async () => {
    const { stock, stormbrake } = await cause('Outage', 4);
    expect(stock.requestsAtInventory).toBeGreaterThan(1.5 * stormbrake.requestsAtInventory);
    expect(await page.locator('#score .stock').first().innerText()).toContain(`${stock.requestsAtInventory} during`);
    expect(await page.locator('.finding').allInnerTexts()).toEqual([
      'The fault began at stock-inventory.',
      'The fault began at inventory.',
    ]);
    await page.locator('#waterfalls .stormbrake .wait').first().waitFor();
    expect(await page.locator('#waterfalls .stock .wait').count()).toBe(0);
    await photograph('outage');
  },
  TIMEOUT_MS,
);

test(
  'a click shows one request on both sides, and a span opens to its attributes',
  async () => {
    const { index } = (await state()).episode.choices.at(-2);
    await page.locator('.choice').nth(-2).click();
    for (const side of ['stock', 'stormbrake']) {
      const root = page.locator(`#waterfalls .${side} .span`, { hasText: `/items/${index}` }).first();
      await root.locator('summary').click();
      expect(await root.locator('dl').innerText()).toMatch(new RegExp(`url\\.path\\s+/items/${index}\\b`));
    }

    const [worst] = (await state()).episode.stock.report.worstTraces;
    await page.locator('#verdicts .stock .worst').click();
    await page.locator('#waterfalls .stock').getByText(worst.traceId).waitFor();
  },
  TIMEOUT_MS,
);

test(
  "the downloaded traces give the page's report on the command line, and open in Jaeger's UI",
  async () => {
    const path = join(scratchFolder(), 'traces.json');
    const download = page.waitForEvent('download');
    await page.locator('#verdicts .stormbrake a[download]').click();
    await (await download).saveAs(path);
    const printed = await run(process.execPath, ['dist/cli/main.js', 'explain', path]);
    expect(printed).toBe(await page.locator('#verdicts .stormbrake pre').textContent());

    const jaeger = await browser.newPage({ viewport: LAPTOP });
    jaeger.setDefaultTimeout(60_000);
    await jaeger.goto(`${await startJaegerQuery()}/search`);
    await jaeger.getByRole('tab', { name: 'JSON File' }).click();
    await jaeger.locator('input[type=file]').setInputFiles(path);
    await jaeger.getByText(`${JSON.parse(readFileSync(path, 'utf8')).data.length} Traces`).waitFor();
    await jaeger.locator('.ResultItem', { hasText: 'Errors' }).first().locator('.ResultItemTitle--title').click();
    await jaeger
      .locator('.span-name', { hasText: /wait (recovery|backoff)/ })
      .first()
      .waitFor();
    if (process.env.LIVE_SCREENSHOTS)
      await jaeger.screenshot({ path: join(process.env.LIVE_SCREENSHOTS, 'jaeger.png') });
    await jaeger.close();
  },
  TIMEOUT_MS,
);

test.each([
  ['Quota', 'It began at stock-inventory, with a quota.'],
  ['Overload', 'The fault began at stock-inventory.'],
])(
  '%s is explained, and costs inventory fewer requests under stormbrake',
  async (name, finding) => {
    const { stock, stormbrake } = await cause(name, 10);
    await photograph(name.toLowerCase());
    expect(await page.locator('#last-fault').innerText()).toBe(`10 s ${name.toLowerCase()}`);
    expect(await page.locator('#verdicts .stock .finding').innerText()).toBe(finding);
    expect(stormbrake.requestsAtInventory).toBeLessThan(stock.requestsAtInventory);
  },
  TIMEOUT_MS,
);

test(
  'the page fits a phone',
  async () => {
    await page.setViewportSize(PHONE);
    await page.emulateMedia({ colorScheme: 'dark' });
    await eventually(async () => {
      expect((await page.locator('canvas').first().boundingBox()).width).toBeLessThan(PHONE.width);
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(PHONE.width);
    }, 10_000);
    await photograph('phone');
  },
  TIMEOUT_MS,
);

test(
  'a poll that is cut between its two requests raises no error, and the next is made',
  async () => {
    let cut = 0;
    await page.route('**/waterfalls/*', (route) => route.abort().then(() => cut++));
    await eventually(() => expect(cut).toBeGreaterThan(1));
    await page.unrouteAll({ behavior: 'wait' });
    await page.waitForResponse('**/waterfalls/*');
    expect(problems.splice(0).filter((problem) => !problem.includes('net::ERR_'))).toEqual([]);
  },
  TIMEOUT_MS,
);

test(
  'Ctrl-C leaves nothing running, and the page says so',
  async () => {
    const before = await processes();
    const childrenOf = (parent) => before.filter(([, ppid]) => ppid === `${parent}`).map(([pid]) => pid);
    const started = childrenOf(demo.child.pid).flatMap((pid) => [pid, ...childrenOf(pid)]);
    expect(started).toHaveLength(7);

    demo.child.stdin.write('\x03');
    expect(await demo.ended).toEqual([130, null]);
    expect((await processes()).filter(([pid]) => started.includes(pid))).toEqual([]);
    await page.getByText('has stopped with the demo').waitFor();
    await page.close();
    expect(problems.splice(0).filter((problem) => !problem.includes('net::ERR_'))).toEqual([]);
  },
  TIMEOUT_MS,
);

test(
  '--once prints and exits in a terminal too',
  async () => {
    const terminal = inTerminal('--once');
    expect(await terminal.ended).toEqual([0, null]);
    expect(terminal.out).toContain('Requests received while it was down');
    expect(terminal.out).not.toContain('http://');
  },
  TIMEOUT_MS,
);
