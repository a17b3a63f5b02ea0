import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import express, { type Express, type RequestHandler } from 'express';
import type { Arrival, Handler, Interval, Stage } from '../case.js';
import { seeded } from '../model/arrivals.js';
import { healthy } from '../scenarios/common.js';
import { CONNECT_PATH, receipt } from './caller.js';
import { type Guard, LOAD_GUARD, UNGUARDED } from './guards.js';
import { type Job, loadCallers, settingOf } from './job.js';
import type { Go, ServerReady, ServerReport } from './messages.js';
import { beginWorker, exchange, machineMs, watchLoop } from './worker.js';

const HOST = '127.0.0.1';

const job = beginWorker<Job>();
const setting = settingOf(job);
const { theCase, contender } = setting;
const { writes = false, relays = 0 } = theCase;

let zeroMs = 0;
const stage: Stage = { now: () => machineMs() - zeroMs, random: seeded(`server ${job.caseId} ${job.seed}`) };

async function listen(app: Express): Promise<{ server: Server; port: number; url: string }> {
  // Longer than any client keeps an idle connection, so that the server never closes one under a new request.
  const server = createServer({ keepAliveTimeout: 600_000 }, app.set('etag', false));
  await once(server.listen(0, HOST), 'listening');
  const { port } = server.address() as AddressInfo;
  return { server, port, url: `http://${HOST}:${port}` };
}

/** The last server, where load is counted: each request is noted before any guard sees it. */
function leaf(guard: Guard, handler: Handler, arrivals: Arrival[], network: RequestHandler[] = []): Express {
  const note: RequestHandler = (req, res, next) => {
    const arrival: Arrival = { call: Number(req.query.call), atMs: stage.now() };
    arrivals.push(arrival);
    res.locals.arrival = arrival;
    // `finish` comes after the write, by when the client may have begun its wait.
    const writeHead = res.writeHead.bind(res) as (...args: unknown[]) => typeof res;
    res.writeHead = (status: number, ...rest: unknown[]) => {
      Object.assign(arrival, { status, answeredAtMs: stage.now() });
      return writeHead(status, ...rest);
    };
    next();
  };
  const handle: RequestHandler = (req, res) => {
    const arrival: Arrival = res.locals.arrival;
    arrival.handledAtMs = stage.now();
    const { call } = arrival;
    handler({ call, workMs: Number(req.query.ms), answer: () => void res.send(receipt(call)) }, res, req);
  };
  return express()
    .get(CONNECT_PATH, (_req, res) => void res.end())
    .use(note, ...network, ...guard.before(writes), handle);
}

async function behindRelays(url: string, guard: Guard): Promise<string> {
  let front = url;
  for (let hop = 0; hop < relays; hop++) {
    const caller = (await loadCallers(setting))();
    const downstream = front;
    const relay: RequestHandler = async (req, res) => void res.send(await caller.call(downstream + req.url));
    front = (await listen(express().use(...guard.before(writes), relay, guard.onError()))).url;
  }
  return front;
}

function closeDuring({ fromMs, toMs }: Interval, server: Server, port: number): void {
  setTimeout(() => server.close().closeAllConnections(), fromMs - stage.now());
  setTimeout(() => server.listen(port, HOST), toMs - stage.now());
}

const guardsLeaf = theCase.ownServer || contender.guardsDependencies;
const guard = contender.guard && (guardsLeaf || relays > 0) ? await LOAD_GUARD[contender.guard]() : UNGUARDED;
const leafGuard = guardsLeaf ? guard : UNGUARDED;

const arrivals: Arrival[] = [];
const real = await listen(
  leaf(leafGuard, theCase.handler(stage), arrivals, theCase.network && [theCase.network(stage)]),
);
const ready: ServerReady = {
  url: await behindRelays(real.url, guard),
  warmUpUrl: await behindRelays((await listen(leaf(leafGuard, healthy, []))).url, guard),
  bareUrl: theCase.burnsCpu && (await listen(leaf(UNGUARDED, theCase.handler(stage), []))).url,
};

({ zeroMs } = await exchange<Go>(ready));
if (theCase.closed) closeDuring(theCase.closed, real.server, real.port);
let stopWatching = watchLoop();
// Time spent waiting for this run's turn is not part of it.
setTimeout(
  () => {
    stopWatching();
    stopWatching = watchLoop();
  },
  Math.max(0, -stage.now() - 50),
);

await once(process, 'message');
await exchange({ arrivals, loop: stopWatching() } satisfies ServerReport);
