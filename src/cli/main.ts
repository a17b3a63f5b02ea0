#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { printable } from '../headers/printable.js';
import { type Command, CommandError, UsageError } from './command.js';

const USAGE = `Usage: stormbrake COMMAND

  explain SOURCE   find where a retry storm began, and who multiplied it, from traces
  check FILE       check a policy file, and print the policy that it gives

Each command takes --help.
`;

const COMMANDS = new Map<string, () => Promise<Command>>([
  ['explain', () => import('./explain.js')],
  ['check', () => import('./check.js')],
]);

async function main([name, ...args]: string[]): Promise<number> {
  if (name === '--version' || name === '-v') {
    console.log(JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')).version);
    return 0;
  }
  if (name === '--help' || name === '-h' || name === 'help') {
    process.stdout.write(USAGE);
    return 0;
  }
  const command = await COMMANDS.get(name ?? '')?.();
  try {
    if (!command) throw new UsageError(name === undefined ? 'Name a command.' : `There is no command "${name}".`);
    if (!args.includes('--help') && !args.includes('-h')) return await command.run(args);
    process.stdout.write(command.usage);
    return 0;
  } catch (error) {
    const misused = error instanceof UsageError || (error as { code?: string }).code?.startsWith('ERR_PARSE_ARGS');
    if (!misused && !(error instanceof CommandError)) throw error;
    console.error(`stormbrake: ${printable((error as Error).message)}`);
    if (misused) process.stderr.write(`\n${command?.usage ?? USAGE}`);
    return misused ? 2 : 1;
  }
}

// A reader such as `head` may leave before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});
process.exitCode = await main(process.argv.slice(2));
