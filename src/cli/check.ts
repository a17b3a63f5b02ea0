import { parseArgs } from 'node:util';
import { stringify } from 'yaml';
import type { DestinationOptions } from '../config/client-options.js';
import { destinationSettings } from '../config/destination-settings.js';
import { formatDuration } from '../config/duration.js';
import { doubtsAbout } from '../config/file/doubts.js';
import { FORMAT_VERSION, isDurationKey, type Sections } from '../config/file/file-schema.js';
import { formatFinding, PolicyError } from '../config/file/policy-error.js';
import { readPolicy } from '../config/file/read-policy.js';
import { ATTEMPT_TIMEOUT_MS, CONNECT_TIMEOUT_MS, defaultDeadlineMs } from '../config/timers.js';
import { printable } from '../headers/printable.js';
import { UsageError } from './command.js';

export const usage = `Usage: stormbrake check FILE [--strict]

Checks a policy file, in YAML or JSON, and prints the policy that it gives, with defaults filled in.

  --strict   fail on warnings too
`;

const HEADING = `# The effective policy. Where the file sets no deadlineMs, bulk calls get a longer one than is shown.
# Where it sets no maxAttempts, maxConcurrent or rate, the client chooses by what the server answers.
`;

function effectiveDestination(client: DestinationOptions, own: DestinationOptions): object {
  const settings = destinationSettings(client, own);
  const { attemptTimeoutMs = ATTEMPT_TIMEOUT_MS, connectTimeoutMs = CONNECT_TIMEOUT_MS } = settings;
  const deadlineMs = settings.deadlineMs ?? defaultDeadlineMs('interactive', attemptTimeoutMs);
  // What the file says comes first.
  return { ...own, deadlineMs, attemptTimeoutMs, connectTimeoutMs, retryWrites: false, ...settings };
}

function effectivePolicy({ client, guard, quotas }: Sections): object {
  const { destinations = {}, ...own } = client;
  const { caller, mode, source, reviewedAt, ...inherited } = own as typeof own & Record<string, unknown>;
  const each = Object.entries(destinations).map(([name, entry]) => [name, effectiveDestination(inherited, entry)]);
  return {
    version: FORMAT_VERSION,
    client: { ...effectiveDestination({}, own), destinations: Object.fromEntries(each) },
    guard,
    quotas,
  };
}

const asWritten = (key: unknown, value: unknown): unknown =>
  typeof value === 'number' && isDurationKey(String(key)) ? formatDuration(value) : value;

export async function run(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({ args, allowPositionals: true, options: { strict: { type: 'boolean' } } });
  const [file] = positionals;
  if (file === undefined || positionals.length > 1) throw new UsageError('Name one policy file.');
  try {
    const policy = readPolicy(file);
    const text = stringify(effectivePolicy(policy.annotated), asWritten, {
      aliasDuplicateObjects: false,
      lineWidth: 0,
    });
    process.stdout.write(HEADING + text.replace(/[^\n]+/g, (line) => printable(line)));
    const doubts = doubtsAbout(policy, Date.now());
    for (const doubt of doubts) console.error(formatFinding(doubt, 'warning: '));
    return values.strict && doubts.length > 0 ? 1 : 0;
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    console.error(error.message);
    return 1;
  }
}
