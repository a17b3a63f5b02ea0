import { unwatchFile, watchFile } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { memoryStore } from '../../stores/memory.js';
import type { Store } from '../../stores/store.js';
import type { Sections } from './file-schema.js';
import { PolicyError } from './policy-error.js';
import { readPolicy } from './read-policy.js';

const POLL_MS = 500;
/** Over two polls, so that a file is read only once its writer has finished. Half of a policy can be valid. */
const SETTLE_MS = 1200;

export type ClientPolicy = Sections['client'];
export type GuardPolicy = Sections['guard'];
export type QuotaPolicy = Sections['quotas'][string];

/** What a policy file says at one time. */
export interface PolicyView {
  /** Options for createClient(). */
  readonly client: ClientPolicy;
  /** Options for guard(). */
  readonly guard: GuardPolicy;
  /** Options for rateLimit(). Their in-memory `store` is the quota's own, and keeps its counts across a reload. */
  quota(name: string): QuotaPolicy;
}

export interface Policy extends PolicyView {
  /**
   * Builds a client or a middleware, and builds it again when a reload changes a section that `build` read.
   * What is returned always stands for the latest. Call it once for each, at start-up.
   */
  live<Built extends CallableFunction>(build: (policy: PolicyView) => Built): Built;
  /** Reads the file again. If it is bad, the last good policy stays, and the error is returned and emitted as a warning. */
  reload(): PolicyError | undefined;
  /** Reloads whenever the file changes, until the returned function is called. It does not keep the process alive. */
  watch(onReload?: (error: PolicyError | undefined) => void): () => void;
}

interface Snapshot extends PolicyView {
  readonly quotas: ReadonlyMap<string, QuotaPolicy & { store: Store }>;
}

function snapshotOf(file: string, before?: Snapshot): Snapshot {
  const { client, guard, quotas: stated } = readPolicy(file).sections;
  const quotas = new Map(
    Object.entries(stated).map(([name, quota]) => {
      const old = before?.quotas.get(name);
      // Counts mean nothing under another algorithm or window, and their store would keep them for ever.
      const kept = old && old.algorithm === quota.algorithm && old.windowMs === quota.windowMs;
      return [name, { ...quota, name, store: kept ? old.store : memoryStore() }];
    }),
  );
  function quota(name: string): QuotaPolicy {
    const found = quotas.get(name);
    if (found) return found;
    const message = `There is no quota "${name}". The file has ${[...quotas.keys()].join(', ') || 'none'}.`;
    throw new PolicyError([{ file, line: undefined, message }]);
  }
  return { client, guard, quota, quotas };
}

/** Passes each read on to `through`, which gives it a policy to read from. */
function viewOf(through: <Value>(read: (policy: PolicyView) => Value) => Value): PolicyView {
  return {
    get client() {
      return through(({ client }) => client);
    },
    get guard() {
      return through(({ guard }) => guard);
    },
    quota: (name) => through(({ quota }) => quota(name)),
  };
}

interface Build<Built> {
  readonly built: Built;
  isStale(policy: PolicyView): boolean;
}

function buildFrom<Built>(policy: PolicyView, build: (policy: PolicyView) => Built): Build<Built> {
  const reads: ((policy: PolicyView) => unknown)[] = [];
  const built = build(
    viewOf((read) => {
      reads.push(read);
      return read(policy);
    }),
  );
  return { built, isStale: (next) => reads.some((read) => !isDeepStrictEqual(read(next), read(policy))) };
}

/** Reads a policy file, in YAML or JSON. It throws a PolicyError that gives the line of each mistake. */
export function loadPolicy(path: string | URL): Policy {
  // Resolved now, since the working directory may change before a reload.
  const file = path instanceof URL ? fileURLToPath(path) : resolve(path);
  let current = snapshotOf(file);
  /** Each prepares for a new policy, and returns the step that switches to it, which cannot fail. */
  const followers: ((next: PolicyView) => () => void)[] = [];

  function live<Built extends CallableFunction>(build: (policy: PolicyView) => Built): Built {
    let latest = buildFrom(current, build);
    if (typeof latest.built !== 'function') {
      throw new TypeError('policy.live(): the function must return a client or a middleware, and not a promise.');
    }
    followers.push((next) => {
      const rebuilt = latest.isStale(next) ? buildFrom(next, build) : latest;
      return () => {
        latest = rebuilt;
      };
    });
    // The target is not the first one built, whose fixed properties a proxy would have to repeat.
    return new Proxy((() => {}) as CallableFunction as Built, {
      apply: (_, self, args) => Reflect.apply(latest.built, self, args),
      get: (_, key) => (key === 'valueOf' ? () => latest.built : Reflect.get(latest.built, key)),
    });
  }

  function reload(): PolicyError | undefined {
    try {
      const next = snapshotOf(file, current);
      for (const switchOver of followers.map((prepare) => prepare(next))) switchOver();
      current = next;
      return undefined;
    } catch (cause) {
      const error =
        cause instanceof PolicyError
          ? cause
          : new PolicyError([{ file, line: undefined, message: `It could not be applied: ${cause}` }], { cause });
      process.emitWarning(`stormbrake is keeping its last good policy.\n${error.message}`, { code: error.code });
      return error;
    }
  }

  function watch(onReload?: (error: PolicyError | undefined) => void): () => void {
    let changed = false;
    // It first fires by itself, for a change made between loading and the first poll.
    const settled = setTimeout(() => {
      const error = reload();
      if (changed || error) onReload?.(error);
    }, SETTLE_MS).unref();
    const onChange = (): void => {
      changed = true;
      settled.refresh();
    };
    // Polling the path also sees a file that is replaced, as editors and Kubernetes' ConfigMaps do it.
    watchFile(file, { interval: POLL_MS, persistent: false }, onChange);
    return () => {
      clearTimeout(settled);
      unwatchFile(file, onChange);
    };
  }

  return Object.assign(
    viewOf((read) => read(current)),
    { live, reload, watch },
  );
}
