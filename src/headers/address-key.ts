import ipaddr from 'ipaddr.js';
import { LRUCache } from 'lru-cache';

/** A subscriber is commonly handed a /56, and could otherwise take a fresh quota with each address in it. */
const IPV6_PREFIX = 56;

/** Some proxies put the source port in X-Forwarded-For, which would make each connection a new caller. */
const WITH_PORT = /^(?:\[(.+)\](?::\d+)?|([\d.]+):\d+)$/;

const UNKNOWN = 'ip:unknown';
const MAX_ADDRESS_LENGTH = 100;

// Parsing costs several times as much as the rest of a decision.
const keys = new LRUCache<string, string>({ max: 4096 });

function normalise(text: string): string {
  const [, ipv6, ipv4] = WITH_PORT.exec(text) ?? [];
  const host = ipv6 ?? ipv4 ?? text;
  if (!ipaddr.isValid(host)) return UNKNOWN;
  const address = ipaddr.process(host);
  if (address.kind() === 'ipv4') return `ip:${address}`;
  const bare = ipaddr.fromByteArray(address.toByteArray());
  return `ip:${ipaddr.IPv6.networkAddressFromCIDR(`${bare}/${IPV6_PREFIX}`)}/${IPV6_PREFIX}`;
}

/** One key for every spelling of a caller's address. Whatever is not an address shares a single key. */
export function addressKey(address: string | undefined): string {
  if (!address || address.length > MAX_ADDRESS_LENGTH) return UNKNOWN;
  let key = keys.get(address);
  if (key === undefined) {
    key = normalise(address);
    keys.set(address, key);
  }
  return key;
}
