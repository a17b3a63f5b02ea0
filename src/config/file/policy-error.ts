import { printable } from '../../headers/printable.js';

/** Something that is wrong, or doubtful, in a policy file. */
export interface Finding {
  readonly file: string;
  /** From 1. Undefined when it concerns the whole file. */
  readonly line: number | undefined;
  readonly message: string;
}

const MAX_FINDINGS_SHOWN = 20;
const MAX_MESSAGE_LENGTH = 600;

export const formatFinding = ({ file, line, message }: Finding, label = ''): string =>
  printable(`${file}${line === undefined ? '' : `:${line}`}: ${label}`) + printable(message, MAX_MESSAGE_LENGTH);

export class PolicyError extends Error {
  override readonly name = 'PolicyError';
  readonly code = 'ERR_STORMBRAKE_POLICY';

  constructor(
    readonly findings: readonly Finding[],
    options?: ErrorOptions,
  ) {
    const lines = findings.slice(0, MAX_FINDINGS_SHOWN).map((finding) => formatFinding(finding));
    if (findings.length > lines.length) lines.push(`and ${findings.length - lines.length} more`);
    super(lines.join('\n'), options);
  }
}
