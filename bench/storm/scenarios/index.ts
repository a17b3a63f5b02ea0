import type { Case, Scale } from '../case.js';
import { calm } from './calm.js';
import { cpu } from './cpu.js';
import { flaky } from './flaky.js';
import { herd } from './herd.js';
import { lostReply } from './lost-reply.js';
import { outages } from './outages.js';
import { partial } from './partial.js';
import { pools } from './pools.js';
import { quotas } from './quotas.js';

export const UNSCALED: Scale = { rate: 1, pool: 1, latency: 1, outage: 1, timeouts: 1 };

/** Scaling leaves numbers such as 4.800000000000001 in a description. */
const rounded = (text: string): string =>
  text.replace(/\d+\.\d{3,}/g, (digits) => `${Number(Number(digits).toFixed(2))}`);

export function allCases(scale: Scale): Case[] {
  return [outages, flaky, partial, herd, pools, cpu, calm, quotas, lostReply]
    .flatMap<Case>((make) => make(scale))
    .map((theCase) => ({ ...theCase, description: rounded(theCase.description) }));
}

export const caseId = ({ scenario, variant }: Pick<Case, 'scenario' | 'variant'>): string => `${scenario}/${variant}`;
