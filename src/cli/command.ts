export interface Command {
  readonly usage: string;
  /** Resolves to the exit status. */
  run(args: string[]): Promise<number>;
}

/** The command could not do its work, for a reason that the user can act on. It exits with 1 and no stack. */
export class CommandError extends Error {}

/** The arguments are wrong. It exits with 2, after the usage. */
export class UsageError extends CommandError {}
