import { printable } from '../headers/printable.js';
import type { Json } from './read/attributes.js';
import { condense } from './read/condense.js';
import { describeForeign, jaegerErrorIn, readSpan, serviceIn } from './read/formats.js';
import { type Cuts, JsonPieces } from './read/json-pieces.js';
import type { Span } from './span.js';
import { TraceError } from './trace-error.js';

const MAX_SPANS = 3_000_000;
const MAX_NAME_LENGTH = 120;
const CUTS: Cuts = { keys: new Set(['data', 'resourceSpans', 'batches', 'spans']), innermost: 'spans' };
const EXPECTED = 'Expected a Jaeger JSON download, or OTLP JSON or JSON Lines, as uncompressed UTF-8.';

export interface TraceWriter {
  write(chunk: string): void;
  end(): void;
}

/** Spans by trace, gathered from any number of sources in any order. */
export class Traces {
  readonly byId = new Map<string, Span[]>();
  /** What was wrong with the input, short of making it unreadable. */
  readonly warnings: string[] = [];
  /** Signs from outside the spans that they are only a sample. */
  readonly samplingSigns: string[] = [];
  spanCount = 0;
  readonly #names = new Map<string, string>();

  readonly #intern = (name: string): string => {
    let kept = this.#names.get(name);
    if (kept === undefined) {
      kept = printable(name, MAX_NAME_LENGTH);
      this.#names.set(name, kept);
    }
    return kept;
  };

  /** Takes one source's text in chunks, which may end anywhere. `source` names it in messages. */
  writer(source: string, { mayBeEmpty = false } = {}): TraceWriter {
    // A span's service is in the object around it, which ends later.
    let waiting: { span: Span; traceId: string; processId: string | undefined }[] = [];
    let read = 0;
    let unreadable = 0;
    let foreign: string | undefined;
    let problem: string | undefined;

    const pieces = new JsonPieces(CUTS, (json: Json, key) => {
      if (key === CUTS.innermost) {
        const raw = readSpan(json);
        if (!raw) return void unreadable++;
        if (++this.spanCount > MAX_SPANS) throw new TraceError('there are over 3,000,000 spans. Take a shorter time.');
        return void waiting.push({ span: condense(raw, this.#intern), traceId: raw.traceId, processId: raw.processId });
      }
      for (const { span, traceId, processId } of waiting) {
        span.service ||= this.#intern(serviceIn(json, processId));
        const trace = this.byId.get(traceId);
        if (trace) trace.push(span);
        else this.byId.set(traceId, [span]);
      }
      read += waiting.length;
      waiting = [];
      if (read === 0) foreign ??= describeForeign(json);
      else problem ??= jaegerErrorIn(json);
    });

    const fail = (reason: string): never => {
      throw new TraceError(printable(`${source}: ${reason}`));
    };
    return {
      write(chunk) {
        try {
          pieces.write(chunk);
        } catch (error) {
          if (!(error instanceof TraceError)) throw error;
          fail(read + waiting.length > 0 ? error.message : `${error.message} ${EXPECTED}`);
        }
      },
      end: () => {
        this.spanCount -= waiting.length;
        const cutAt = pieces.unfinishedSince;
        if (cutAt !== undefined) {
          const cut = `the JSON that begins on line ${cutAt} is cut short`;
          // A Collector that is still running leaves its last line unfinished.
          if (pieces.documents === 0 || read === 0) fail(`${cut}. Download or copy the whole file again.`);
          this.warnings.push(printable(`${source}: ${cut}, so its last spans are missing.`));
        }
        if (problem) this.warnings.push(printable(`${source}: spans may be missing, for Jaeger reported: ${problem}`));
        const lacking = `${unreadable} spans lack a trace id, a span id or a start time`;
        if (read > 0 && unreadable > 0) this.warnings.push(printable(`${source}: ${lacking}, and were left out.`));
        if (read > 0 || mayBeEmpty) return;
        if (pieces.documents === 0) fail('it is empty.');
        fail(`${unreadable > 0 ? `its ${lacking}.` : 'it holds no spans.'} ${foreign ?? EXPECTED}`);
      },
    };
  }
}
