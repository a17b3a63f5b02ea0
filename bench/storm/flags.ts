import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { numberFrom, wordsFrom } from '../flags.js';
import type { Case, Scale } from './case.js';
import { CONTENDERS, type ContenderName } from './contenders.js';
import { allCases, caseId } from './scenarios/index.js';

export const USAGE = `Usage: npm run bench:storm -- [flags]

  --scenario LIST   scenarios, or scenario/variant, with commas between (default: all; see --list)
  --contender LIST  contenders (default: each scenario's own)
  --all-peers       run every peer in every variant, not each variant's shortlist
  --seed LIST       seeds; a table shows their median (default: 1)
  --rate N          multiply offered load, and the size of bursts and herds
  --pool N          multiply workers, quotas and the fleet's clients
  --latency N       multiply the time that work takes
  --outage N        multiply the length of outages, freezes and surges
  --timeouts N      multiply the attempt timeout and the deadline
  --cores N         how many cores side-by-side runs may fill (default: 80% of them; 0 runs each alone)
  --json FILE       also write every run's figures
  --list            print the cases and the contenders`;

export interface Flags {
  readonly help: boolean;
  readonly list: boolean;
  readonly cases: readonly Case[];
  readonly contendersIn: (theCase: Case) => readonly ContenderName[];
  readonly seeds: readonly number[];
  readonly scale: Scale;
  readonly cores: number;
  readonly json: string | undefined;
}

export function parseFlags(args: string[]): Flags {
  const list = { type: 'string', multiple: true } as const;
  const factor = { type: 'string', default: '1' } as const;
  const { values } = parseArgs({
    args,
    options: {
      scenario: list,
      contender: list,
      seed: list,
      rate: factor,
      pool: factor,
      latency: factor,
      outage: factor,
      timeouts: factor,
      cores: { type: 'string', default: `${0.8 * availableParallelism()}` },
      json: { type: 'string' },
      'all-peers': { type: 'boolean', default: false },
      list: { type: 'boolean', default: false },
      help: { type: 'boolean', short: 'h', default: false },
    },
  });
  const by = (name: keyof Scale): number => numberFrom(name, values[name], 0.05, 20);
  const scale = {
    rate: by('rate'),
    pool: by('pool'),
    latency: by('latency'),
    outage: by('outage'),
    timeouts: by('timeouts'),
  };
  const cases = allCases(scale);
  const names = (theCase: Case): string[] => [theCase.scenario, caseId(theCase)];
  const chosen = wordsFrom('scenario', values.scenario, cases.flatMap(names));
  const named = wordsFrom('contender', values.contender, Object.keys(CONTENDERS) as ContenderName[]);
  return {
    help: values.help,
    list: values.list,
    cases: cases.filter((theCase) => !chosen || names(theCase).some((name) => chosen.includes(name))),
    contendersIn: ({ contenders, shortlist }) =>
      named ??
      contenders.filter(
        (name) => values['all-peers'] || CONTENDERS[name].side !== 'peer' || (shortlist?.includes(name) ?? true),
      ),
    seeds: (values.seed ?? ['1'])
      .flatMap((text) => text.split(','))
      .map((text) => numberFrom('seed', text, 0, 2 ** 32)),
    scale,
    cores: numberFrom('cores', values.cores, 0, 1_024),
    json: values.json,
  };
}
