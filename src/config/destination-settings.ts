import type { Backoff } from '../policy/backoff.js';
import type { BudgetRules } from '../policy/budget.js';
import type { DestinationRules } from '../policy/destination.js';
import {
  type CallOptions,
  type DestinationOptions,
  isOrigin,
  type NamedDestination,
  type Partition,
} from './client-options.js';
import { OptionError } from './schema.js';

/** A destination's options, complete but for those whose default depends on the call. */
export interface DestinationSettings extends DestinationRules, CallOptions {
  readonly backoff: Backoff;
  readonly partition?: Partition | false;
  readonly headers: boolean;
  readonly idempotencyKeyFormat: 'bare' | 'quoted';
}

export interface NamedSettings {
  readonly name: string;
  readonly settings: DestinationSettings;
}

const BACKOFF: Backoff = { jitter: 'decorrelated', baseMs: 50, capMs: 20_000 };
const BUDGET: BudgetRules = { initial: 10, cap: 50, perSuccess: 0.1 };
const MAX_PARKED = 10_000;
const MAX_QUEUED = 10_000;

/** Later layers win, but an option given as undefined hides nothing. */
function layered<Base extends object>(base: Base, ...layers: unknown[]): Base {
  const entries = layers.flatMap((layer) => (typeof layer === 'object' && layer ? Object.entries(layer) : []));
  return { ...base, ...Object.fromEntries(entries.filter(([, value]) => value !== undefined)) };
}

export function destinationSettings(
  client: DestinationOptions,
  own: DestinationOptions = {},
  path = '',
): DestinationSettings {
  const backoff = layered(BACKOFF, client.backoff, own.backoff);
  const capIsSet = (own.backoff?.capMs ?? client.backoff?.capMs) !== undefined;
  const baseIsSet = (own.backoff?.baseMs ?? client.backoff?.baseMs) !== undefined;
  if (backoff.baseMs > backoff.capMs && baseIsSet) {
    const cap = `backoff.capMs, which is ${backoff.capMs}${capIsSet ? '' : ' by default'}`;
    throw new OptionError(
      `createClient(): option "${path}backoff.baseMs" is ${backoff.baseMs}, but it must be at most ${cap}.`,
    );
  }
  const rules = layered(BUDGET, client.budget, own.budget);
  const budget = (own.budget ?? client.budget) !== false && { ...rules, initial: Math.min(rules.initial, rules.cap) };
  const defaults = {
    maxParked: budget ? MAX_PARKED : 0,
    pacing: true,
    maxQueued: MAX_QUEUED,
    headers: true,
    idempotencyKeyFormat: 'bare' as const,
  };
  return { ...layered(defaults, client, own), backoff, budget };
}

/** The configured destinations, by each of their origins. */
export function namedSettings(
  client: DestinationOptions,
  destinations: Readonly<Record<string, NamedDestination>> = {},
): Map<string, NamedSettings> {
  const byOrigin = new Map<string, NamedSettings>();
  for (const [key, own] of Object.entries(destinations)) {
    const option = `createClient(): option "destinations.${key}"`;
    if (own.origin === undefined && !isOrigin(key)) {
      throw new OptionError(`${option} must have an "origin", or be named for one, such as 'https://api.example.com'.`);
    }
    const name = own.origin === undefined ? new URL(key).origin : key;
    const named = { name, settings: destinationSettings(client, own, `destinations.${key}.`) };
    for (const origin of [own.origin ?? name].flat()) {
      const rival = byOrigin.get(origin);
      if (rival) throw new OptionError(`${option} has the origin ${origin}, but so has "${rival.name}".`);
      byOrigin.set(origin, named);
    }
  }
  return byOrigin;
}
