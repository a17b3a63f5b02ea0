import type { Case, Scale, Timers } from '../case.js';
import { LOAD_CLIENT } from '../clients/index.js';
import { CONTENDERS, type Contender, type ContenderName } from '../contenders.js';
import { allCases, caseId } from '../scenarios/index.js';
import { Caller } from './caller.js';

/** One contender in one case with one seed: a server process and a load process. */
export interface Job {
  readonly caseId: string;
  readonly contender: ContenderName;
  readonly seed: number;
  readonly scale: Scale;
}

const TIMERS: Timers = { attemptMs: 1_000, deadlineMs: 5_000 };

export interface Setting {
  readonly theCase: Case;
  readonly contender: Contender;
  readonly timers: Timers | undefined;
}

export function settingOf(job: Job): Setting {
  const theCase = allCases(job.scale).find((candidate) => caseId(candidate) === job.caseId);
  if (!theCase) throw new Error(`There is no case ${job.caseId}.`);
  const base = theCase.timers ?? TIMERS;
  const { timeouts } = job.scale;
  const timers =
    base === 'defaults' ? undefined : { attemptMs: base.attemptMs * timeouts, deadlineMs: base.deadlineMs * timeouts };
  return { theCase, contender: CONTENDERS[job.contender], timers };
}

/** Returns a maker of independent callers with the contender's client. */
export async function loadCallers({ theCase, contender, timers }: Setting): Promise<() => Caller> {
  const makeClient = await LOAD_CLIENT[contender.client]();
  const { writes = false, newConnections = false } = theCase;
  return () => new Caller(makeClient({ timers, writes }), { writes, newConnections, deadlineMs: timers?.deadlineMs });
}
