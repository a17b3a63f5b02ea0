import { isIP } from 'node:net';
import type { Attempt } from './model.js';
import type { Span } from './span.js';
import { entry } from './tally.js';

const SEVERAL = Symbol('several services');
const UNKNOWN = '(unknown)';
const OTHERS = '(other hosts)';
/** A crawler calls a new host with every span, and each would become an edge. */
const MAX_HOSTS = 10_000;

type Learned = Map<string, string | typeof SEVERAL>;

const hostOf = (address: string): string => address.replace(/:\d+$/, '');

/**
 * Names what a request was sent to. A refused connection has no server span, so the name is learned from requests
 * to the same address that were served.
 */
export class Directory {
  readonly services = new Set<string>();
  /** By address, then by what narrows it: localhost differs by caller, and a gateway chooses by path. */
  readonly #served = new Map<string, Learned>();
  readonly #addressesOfHost = new Map<string, Set<string>>();

  learn(from: string, { span, served }: Attempt): void {
    const { address } = span;
    if (address === undefined) return;
    if (!served) {
      const host = hostOf(address);
      if (this.#addressesOfHost.size >= MAX_HOSTS && !this.#addressesOfHost.has(host)) return;
      entry(this.#addressesOfHost, host, () => new Set()).add(address);
      return;
    }
    const learned = entry(this.#served, address, (): Learned => new Map());
    for (const key of [`${from} ${span.prefix}`, from, '']) {
      const known = learned.get(key);
      if (known !== served.service) learned.set(key, known === undefined ? served.service : SEVERAL);
    }
  }

  nameOf(from: string, { span, served }: Attempt): string {
    if (served) return served.service;
    if (span.peer !== undefined && this.services.has(span.peer)) return span.peer;
    return this.#learned(from, span) ?? span.peer ?? this.#byAddress(span.address);
  }

  #learned(from: string, { address, prefix }: Span): string | undefined {
    const learned = address === undefined ? undefined : this.#served.get(address);
    const name = learned && (learned.get(`${from} ${prefix}`) ?? learned.get(from) ?? learned.get(''));
    return name === SEVERAL ? undefined : name;
  }

  /** The port is kept only where the host alone would not tell two things apart. */
  #byAddress(address: string | undefined): string {
    if (address === undefined) return UNKNOWN;
    const host = hostOf(address);
    const addresses = this.#addressesOfHost.get(host);
    if (!addresses) return OTHERS;
    const anonymous = host === 'localhost' || host.startsWith('[') || isIP(host) !== 0;
    return anonymous || addresses.size !== 1 ? address : host;
  }
}
