import { explain, formatReport } from '../../src/explain/index.js';
import type { FaultWindow } from '../fault.js';
import type { Recording } from '../recording.js';
import { atInventory, busiestSecond, medianWaitMs } from '../report/figures.js';
import { perVariant, type Variant } from '../topology.js';
import { traceRows } from '../trace-rows.js';
import { jaegerFile } from './jaeger-file.js';
import { endedAs, type Journey, journeysOf } from './journeys.js';
import type { Account, Choice, Waterfalls } from './view.js';

const MAX_CHOICES = 24;

interface Side {
  /** Those that began during the fault. */
  readonly journeys: readonly Journey[];
  readonly spanCount: number;
  readonly account: Account;
}

/** What one fault did to both chains. It keeps its own spans, so it outlasts the recordings' limits. */
export class Episode {
  #sides: Record<Variant, Side>;

  constructor(
    private readonly windows: Record<Variant, FaultWindow>,
    private readonly recordings: Record<Variant, Recording>,
  ) {
    this.#sides = perVariant((variant) => this.#read(variant, undefined));
  }

  /** Takes in the spans that have arrived since. */
  refresh(): void {
    this.#sides = perVariant((variant) => this.#read(variant, this.#sides[variant]));
  }

  accounts(): Record<Variant, Account> {
    return perVariant((variant) => this.#sides[variant].account);
  }

  /** Requests spread evenly over the fault: chosen by when they began, never by how they went. */
  choices(perSecond: number): Choice[] {
    const { startMs, endMs } = this.windows.stormbrake;
    const step = Math.ceil((perSecond * (endMs - startMs)) / 1000 / MAX_CHOICES);
    return this.#sides.stormbrake.journeys.flatMap(({ index, ending, startMs: cameAtMs }) => {
      const stock = index % step === 0 && this.#find('stock', index);
      return stock ? [{ index, intoFaultMs: cameAtMs - startMs, stock: stock.ending, stormbrake: ending }] : [];
    });
  }

  waterfalls(index: number): Waterfalls {
    return perVariant((variant) => traceRows(this.#find(variant, index)?.spans ?? []));
  }

  /** The traces that the account's report explains. */
  file(variant: Variant): object {
    return jaegerFile(finished(this.#sides[variant].journeys));
  }

  #find(variant: Variant, index: number): Journey | undefined {
    return this.#sides[variant].journeys.find((journey) => journey.index === index);
  }

  #read(variant: Variant, before: Side | undefined): Side {
    const { startMs, endMs } = this.windows[variant];
    const during = ({ startMs: atMs }: { startMs: number }): boolean => atMs >= startMs && atMs < endMs;
    const spans = this.recordings[variant].spans();
    const journeys = journeysOf(spans).filter(during);
    const spanCount = journeys.reduce((sum, journey) => sum + journey.spans.length, 0);
    // Fewer spans than before means that the recording has begun to drop them.
    if (before && spanCount <= before.spanCount) return before;

    const report = explain(jaegerFile(finished(journeys)));
    const [served, failed] = [endedAs('served', journeys), endedAs('failed', journeys)];
    const arrivals = atInventory(variant, spans).filter((span) => span.startMs >= startMs);
    const account: Account = {
      users: { served: served.length, failed: failed.length, waiting: endedAs('waiting', journeys).length },
      requestsAtInventory: arrivals.filter(during).length,
      busiestSecond: busiestSecond(arrivals.map((span) => span.startMs).sort((a, b) => a - b)),
      servedMedianMs: medianWaitMs(served) ?? null,
      failedMedianMs: medianWaitMs(failed) ?? null,
      report,
      reportText: formatReport(report),
      worst: report.worstTraces.flatMap(({ traceId }) => journeys.find((one) => one.traceId === traceId)?.index ?? []),
    };
    return { journeys, spanCount, account };
  }
}

/** Half a trace would read as a caller that gave up. */
const finished = (journeys: readonly Journey[]): Journey[] => journeys.filter(({ ending }) => ending !== 'waiting');
