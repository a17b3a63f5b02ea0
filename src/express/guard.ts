import type { NextFunction, Request, Response } from 'express';
import { guardSchema } from '../config/guard-options.js';
import { type ModeOption, resolveOptions } from '../config/schema.js';
import { routeKey } from '../policy/route-key.js';
import type { Priority } from '../policy/vocabulary.js';
import { reportGuard } from '../telemetry/server-metrics.js';
import { GuardState } from './guard-state.js';
import { checkCalled, type Middleware } from './mounting.js';
import { nodeLoop, watchAccepts } from './node-loop.js';
import { Passage } from './passage.js';
import { shareShapes } from './share-shape.js';
import { Visit } from './visit.js';

export interface GuardOptions {
  readonly retryRatio?: {
    /** The share of arrivals that retries may be while the service is in distress. @default 0.2 */
    readonly threshold?: number;
    /** The share that they may be at any time, on a healthy service too. */
    readonly ceiling?: number;
  };
  /** Names the capacity that a request uses, such as a database. Each group has its own limit. */
  readonly group?: (req: Request) => string | undefined;
  /** The most requests of one group that may run at once. Without it, a limit is learned when one is needed. */
  readonly maxConcurrent?: number;
  /** The most requests that may wait. Beyond it, the oldest of the lowest priority is refused. @default 10_000 */
  readonly maxQueue?: number;
  /** The server's own ranking of a request. A caller's header can still lower it to `bulk`. */
  readonly priority?: (req: Request) => Priority | undefined;
  /** Whether this caller may mark its requests `critical`. By default none may. */
  readonly trust?: (req: Request) => boolean;
  /** Requests that are neither shed nor counted: paths, or a test. @default the usual health and metrics paths */
  readonly exempt?: readonly string[] | ((req: Request) => boolean);
  /** `shadow` records what would be refused and lets it pass. A function is asked each time. @default 'enforce' */
  readonly mode?: ModeOption;
}

/** Sheds overload and retry storms, and ties each request to the outbound calls made for it. */
export function guard(input: GuardOptions = {}): Middleware {
  checkCalled('guard', input);
  const settings = resolveOptions('guard()', guardSchema, input);
  const state = new GuardState(settings);
  reportGuard(state);
  const isOurs = (watcher: unknown): boolean => watcher instanceof Passage && watcher.guard === state;

  function stormbrakeGuard(req: Request, res: Response, next: NextFunction): void {
    shareShapes(req, res);
    const { path } = req;
    // An answer that has begun would never give a place back, and a guard mounted twice would wait for its own.
    if (state.isExempt(req, path) || res.headersSent || Visit.existing(res)?.watchers.some(isOurs)) {
      next();
      return;
    }
    watchAccepts(req.socket);
    const nowMs = nodeLoop.now();
    const visit = Visit.of(req, res);
    const priority = state.priorityOf(visit);
    visit.identify(state.attemptOf(visit, nowMs), priority);
    const route = routeKey(req.method, req.baseUrl + path);
    new Passage(state, stormbrakeGuard, visit, next, route, priority, nowMs).enter(state.groupOf(req), settings.mode());
  }

  return stormbrakeGuard as Middleware;
}
