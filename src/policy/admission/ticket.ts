import { PRIORITIES, type Priority } from '../vocabulary.js';
import type { Lane } from './lane.js';
import type { Line, Linked } from './line.js';
import type { RouteLoad } from './route-load.js';

export const RANKS = 2 * PRIORITIES.length;

export type DropReason = 'overload' | 'expired';

/** A request, as admission sees it. */
export interface Job {
  readonly priority: Priority;
  readonly retry: boolean;
  readonly arrivedAtMs: number;
  /** Infinity if the caller did not say. */
  readonly deadlineAtMs: number;
  /** Where it came from. Read only while there is a limit. */
  readonly address: string;
  /** The time since it started that went on waiting for the caller to send the body. */
  uploadMs(nowMs: number): number;
  /** A job that had to wait gets one of these two calls, unless it is withdrawn. */
  start(nowMs: number): void;
  drop(reason: DropReason, nowMs: number): void;
}

/** A job's place: first in a queue, if it has to wait, and then among its route's running requests. */
export class Ticket implements Linked<Ticket> {
  state: 'new' | 'waiting' | 'running' | 'done' = 'new';
  /** Until when it may wait and still be answered in time. */
  waitUntilMs = Infinity;
  startedAtMs = 0;
  numberInRoute = 0;
  numberInLane = 0;
  /** Requests under the limit when it started, itself included; 0 if the limit did not govern it. */
  inFlight = 0;
  /** It started beyond a full limit, because the route had gone silent. */
  probe = false;
  /** When the caller hung up. */
  leftAtMs = Infinity;
  line: Line<Ticket> | undefined;
  older: Ticket | undefined;
  newer: Ticket | undefined;

  constructor(
    readonly job: Job,
    readonly lane: Lane,
    readonly route: RouteLoad,
  ) {}

  /** Whether the lane's limit applies to this request. */
  get limited(): boolean {
    return this.route.limited && this.lane.suspects(this.job);
  }

  /** How long the handler has had it. A slow upload says nothing about the server. */
  serviceMs(nowMs: number): number {
    return nowMs - this.startedAtMs - this.job.uploadMs(nowMs);
  }

  /** 0 is the highest. Within a priority, retries get the capacity that first attempts leave. */
  get rank(): number {
    return 2 * PRIORITIES.indexOf(this.job.priority) + Number(this.job.retry);
  }
}
