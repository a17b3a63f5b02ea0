// What the server sends to the page. Times called `seconds` count from the start of the live load.
import type { Report } from '../../src/explain/report.js';
import type { Fault } from '../fault.js';
import type { Variant } from '../topology.js';
import type { TraceRow } from '../trace-rows.js';

/** A value for each second; null where there is nothing to say, or not yet. */
export type Series = (number | null)[];

export interface SideSeries {
  readonly load: Series;
  readonly servedPercent: Series;
  readonly waitSeconds: Series;
  readonly retryPercent: Series;
  readonly refusals: Series;
}

export interface Timeline extends Record<Variant, SideSeries> {
  readonly seconds: number[];
  /** What only stormbrake's metrics can tell. */
  readonly thresholdPercent: Series;
  readonly webTokens: Series;
  readonly ordersTokens: Series;
  readonly retriesDenied: Series;
}

export interface FaultView {
  readonly kind: Fault['kind'];
  readonly fromSeconds: number;
  readonly toSeconds: number;
}

export type Ending = 'served' | 'failed' | 'waiting';

/** The users who came during a fault, on one side. */
export interface Account {
  readonly users: Record<Ending, number>;
  /** While the fault lasted. */
  readonly requestsAtInventory: number;
  readonly busiestSecond: number;
  readonly servedMedianMs: number | null;
  readonly failedMedianMs: number | null;
  readonly report: Report;
  /** As `stormbrake explain` prints it. */
  readonly reportText: string;
  /** The user request behind each of the report's worst traces. */
  readonly worst: number[];
}

/** One user request, which both sides received. */
export interface Choice extends Record<Variant, Ending> {
  readonly index: number;
  readonly intoFaultMs: number;
}

export interface EpisodeView extends FaultView, Record<Variant, Account> {
  readonly choices: Choice[];
}

export interface State {
  readonly perSecond: number;
  readonly nowSeconds: number;
  readonly faults: FaultView[];
  readonly timeline: Timeline;
  /** The latest fault. */
  readonly episode: EpisodeView | null;
}

export type Waterfalls = Record<Variant, TraceRow[]>;
