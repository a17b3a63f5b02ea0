export type ClientName =
  'stormbrake' | 'got' | 'once' | 'ky' | 'undici' | 'cockatiel' | 'cockatiel-retry' | 'aws-standard' | 'aws-adaptive';

export type GuardName = 'stormbrake' | 'overload-protection';

export interface Contender {
  /** `subject` is held to the targets; `half` shows one end of stormbrake alone; `peer` is what both are set against. */
  readonly side: 'subject' | 'half' | 'peer';
  readonly client: ClientName;
  /** Mounted on the user's own servers. */
  readonly guard?: GuardName;
  readonly guardsDependencies?: boolean;
  readonly ignoresPriority?: boolean;
}

const TABLE = {
  stormbrake: { side: 'subject', client: 'stormbrake', guard: 'stormbrake' },
  'stormbrake-both-ends': { side: 'subject', client: 'stormbrake', guard: 'stormbrake', guardsDependencies: true },
  'stormbrake-no-priority': { side: 'subject', client: 'stormbrake', guard: 'stormbrake', ignoresPriority: true },
  'guard-with-got': { side: 'half', client: 'got', guard: 'stormbrake' },
  'guard-only': { side: 'half', client: 'once', guard: 'stormbrake' },
  got: { side: 'peer', client: 'got' },
  ky: { side: 'peer', client: 'ky' },
  undici: { side: 'peer', client: 'undici' },
  cockatiel: { side: 'peer', client: 'cockatiel' },
  'cockatiel-retry': { side: 'peer', client: 'cockatiel-retry' },
  'aws-standard': { side: 'peer', client: 'aws-standard' },
  'aws-adaptive': { side: 'peer', client: 'aws-adaptive' },
  'overload-protection': { side: 'peer', client: 'once', guard: 'overload-protection' },
  'no-retry': { side: 'peer', client: 'once' },
} as const satisfies Record<string, Contender>;

export type ContenderName = keyof typeof TABLE;
export const CONTENDERS: Record<ContenderName, Contender> = TABLE;

export const CLIENTS: readonly ContenderName[] = [
  'stormbrake',
  'got',
  'ky',
  'undici',
  'cockatiel',
  'cockatiel-retry',
  'aws-standard',
  'aws-adaptive',
];

export const GUARDS: readonly ContenderName[] = ['stormbrake', 'guard-only', 'overload-protection', 'no-retry'];
