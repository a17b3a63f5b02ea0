import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import type { Case, Scale } from './case.js';
import { CONTENDERS, type ContenderName } from './contenders.js';
import { allCases, caseId } from './scenarios/index.js';

export const USAGE = `Usage: npm run bench:storm -- [flags]

  --scenario LIST   scenarios, or scenario/variant, with commas between (default: all; see --list)
  --contender LIST  contenders (default: each scenario's own)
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
  readonly contenders: readonly ContenderName[] | undefined;
  readonly seeds: readonly number[];
  readonly scale: Scale;
  readonly cores: number;
  readonly json: string | undefined;
}

function numberFrom(name: string, text: string, min: number, max: number): number {
  const value = text.trim() === '' ? Number.NaN : Number(text);
  if (value >= min && value <= max) return value;
  throw new Error(`--${name} must be a number from ${min} to ${max}, not ${JSON.stringify(text)}.`);
}

function wordsFrom<Word extends string>(name: string, lists: string[] | undefined, known: readonly Word[]) {
  return lists
    ?.flatMap((list) => list.split(','))
    .map((word) => {
      if (known.includes(word as Word)) return word as Word;
      throw new Error(`There is no ${name} ${JSON.stringify(word)}. --list names them all.`);
    });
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
  return {
    help: values.help,
    list: values.list,
    cases: cases.filter((theCase) => !chosen || names(theCase).some((name) => chosen.includes(name))),
    contenders: wordsFrom('contender', values.contender, Object.keys(CONTENDERS) as ContenderName[]),
    seeds: (values.seed ?? ['1'])
      .flatMap((text) => text.split(','))
      .map((text) => numberFrom('seed', text, 0, 2 ** 32)),
    scale,
    cores: numberFrom('cores', values.cores, 0, 1_024),
    json: values.json,
  };
}
