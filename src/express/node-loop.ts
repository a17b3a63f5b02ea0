import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
// Imported rather than global, so that an application's tests with fake timers cannot strand a queued request.
import { performance } from 'node:perf_hooks';
import { clearTimeout, setImmediate, setTimeout } from 'node:timers';
import type { EventLoop } from '../policy/admission/loop-pacer.js';
import type { Runtime } from '../policy/runtime.js';

const { nodeTiming } = performance;
const watched = new WeakSet<EventEmitter>();
let accepts = 0;

/** Counts the connections of the server that this one came from. One listener serves every guard. */
export function watchAccepts({ server }: Socket & { server?: EventEmitter }): void {
  if (!server || watched.has(server)) return;
  watched.add(server);
  server.on('connection', () => accepts++);
}

export const nodeLoop: Runtime & EventLoop = {
  now: () => performance.now(),
  random: () => Math.random(),
  idleMs: () => nodeTiming.idleTime,
  accepts: () => accepts,
  nextTurn: (callback) => void setImmediate(callback),
  at(atMs, wake) {
    const timer = setTimeout(wake, Math.max(0, Math.ceil(atMs - performance.now())) + 1).unref();
    return () => clearTimeout(timer);
  },
};
