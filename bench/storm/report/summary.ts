import type { Case, Column, Figures, Target } from '../case.js';
import { CONTENDERS, type ContenderName } from '../contenders.js';
import { median } from '../model/statistics.js';
import type { Result } from '../results.js';
import { caseId } from '../scenarios/index.js';

export interface Row {
  readonly contender: ContenderName;
  /** Medians over the seeds that ran cleanly; undefined if none did. */
  readonly figures: Figures | undefined;
}

/** In the order of the table of contenders, stormbrake first. */
export function rowsOf(theCase: Case, results: readonly Result[]): Row[] {
  return (Object.keys(CONTENDERS) as ContenderName[]).flatMap((contender) => {
    const runs = results.filter((run) => run.caseId === caseId(theCase) && run.contender === contender);
    if (runs.length === 0) return [];
    const clean = runs.flatMap((run) => (run.figures ? [run.figures] : []));
    const medians = theCase.columns.map(({ key }) => [key, median(clean.flatMap((figures) => figures[key] ?? []))]);
    return [{ contender, figures: clean.length > 0 ? Object.fromEntries(medians) : undefined }];
  });
}

export function targetOf({ target, targetFor }: Column, contender: ContenderName): Target | undefined {
  const own = targetFor?.[contender];
  if (own !== undefined) return own ?? undefined;
  return CONTENDERS[contender].side === 'subject' ? target : undefined;
}

/** A figure that is missing meets nothing. The comparison is before rounding. */
export function meets(value: number | null | undefined, target: Target): boolean {
  if (value === null || value === undefined) return false;
  return 'atMost' in target ? value <= target.atMost : value >= target.atLeast;
}

export interface Lead {
  readonly peer: ContenderName;
  readonly ours: number;
  readonly theirs: number;
}

export function leadOverBestPeer({ headline }: Case, rows: readonly Row[]): Lead | undefined {
  if (!headline) return undefined;
  const { key, better, provided } = headline;
  const ours = rows.find((row) => row.contender === 'stormbrake')?.figures?.[key];
  if (ours === null || ours === undefined) return undefined;
  const peers = rows.flatMap(({ contender, figures }) => {
    const theirs = figures?.[key];
    const counts = CONTENDERS[contender].side === 'peer' && (!provided || meets(figures?.[provided.key], provided));
    return counts && typeof theirs === 'number' ? [{ peer: contender, theirs }] : [];
  });
  const [best] = peers.sort((a, b) => (better === 'lower' ? a.theirs - b.theirs : b.theirs - a.theirs));
  return best && { ...best, ours };
}
