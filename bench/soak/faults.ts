import type { IncomingMessage, ServerResponse } from 'node:http';
import { below, oneOf, Tally, weighted } from './chance.js';

/** How often each fault was dealt. */
export const dealt = new Tally();

const PIECES = [
  ...['', '0', '1', '2', '-1', '.5', '1e9', '9'.repeat(30), 'NaN', 'true', 'false', 'critical', 'bulk', 'quota', 'ms'],
  ...[
    ',',
    ';',
    '=',
    '"',
    ' ',
    'é',
    '__proto__',
    '"a";r=0;t=',
    ';call="',
    'Tue, 09 Mar 2027 12:00:00 GMT',
    'x'.repeat(900),
  ],
];

export const garbage = (names: readonly string[]): Record<string, string> =>
  Object.fromEntries(
    Array.from({ length: 4 }, () => [oneOf(names), Array.from({ length: 1 + below(3) }, () => oneOf(PIECES)).join('')]),
  );

const HINTS = [
  ...['retry-after', 'retry-after-ms', 'date', 'x-should-retry', 'stormbrake-refused', 'ratelimit', 'ratelimit-policy'],
  ...['x-ratelimit-limit', 'x-ratelimit-remaining', 'x-ratelimit-reset'],
];

type Fault = (req: IncomingMessage, res: ServerResponse) => unknown;

const FAULTS = {
  reset: (req) => req.socket.resetAndDestroy(),
  stall: () => {},
  'stalled body': (_req, res) => res.writeHead(200, { 'content-length': 100 }).write('{'),
  'cut body': (_req, res) => res.writeHead(200, { 'content-length': 100 }).write('{', () => res.destroy()),
  'not HTTP': (req) => req.socket.end('not HTTP\r\n\r\n'),
  'error status': (_req, res) => res.writeHead(oneOf([404, 500, 502, 503, 504])).end(),
  redirect: (req, res) => res.writeHead(307, { location: req.url }).end(),
  throttle: (_req, res) => res.writeHead(429, { 'retry-after-ms': below(40) }).end(),
  'garbage hints': (_req, res) => res.writeHead(oneOf([200, 403, 429, 503]), garbage(HINTS)).end('{"retry_after":'),
} satisfies Record<string, Fault>;

export const FAULT_NAMES = Object.keys(FAULTS);

const BELOW_HTTP = { reset: 10, stall: 2, 'stalled body': 1, 'cut body': 5, 'not HTTP': 2, 'error status': 20 };

function dealer(weights: Partial<Record<keyof typeof FAULTS | 'none', number>>) {
  const pick = weighted(weights as Required<typeof weights>);
  /** Returns false if this request is to be answered as usual. */
  return (req: IncomingMessage, res: ServerResponse): boolean => {
    const name = pick();
    if (name === 'none') return false;
    dealt.add(name);
    FAULTS[name](req, res);
    return true;
  };
}

/** The service's hints are the middleware's own. */
export const handlerFails = dealer({ ...BELOW_HTTP, none: 960 });
export const providerFails = dealer({ ...BELOW_HTTP, redirect: 10, throttle: 20, 'garbage hints': 50, none: 880 });

const wallClock = Date.now;
const HOUR_MS = 3_600_000;

export function jumpClock(): void {
  const offsetMs = oneOf([0, -1, 1, -24 * 400, 24 * 400]) * HOUR_MS;
  Date.now = () => wallClock() + offsetMs;
  dealt.add('clock jump');
}

export function restoreClock(): void {
  Date.now = wallClock;
}

/** Moves the monotonic clock, so that whatever is kept only for a time is out of date. */
export function skipAnHour(): void {
  const now = performance.now.bind(performance);
  performance.now = () => now() + HOUR_MS;
}

/** After a pause of the process, every timer is overdue at once. */
export function freeze(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  dealt.add('freeze');
}
