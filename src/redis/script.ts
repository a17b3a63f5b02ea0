import { hash } from 'node:crypto';

/** Lua that takes a batch: one key for each operation, and as many arguments for each as the script says. */
export interface Script {
  readonly source: string;
  readonly sha: string;
}

/** One operation's answer. Clients differ in whether they give numbers, strings or buffers. */
export type Reply = readonly unknown[];

// Times come from the store, so the replicas' clocks need not agree. `whole` writes a number with no exponent.
const PRELUDE = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function whole(number) return string.format('%.0f', number) end
local replies = {}
`;

/** `body` fills `replies` with one list for each key. */
export function script(body: string): Script {
  const source = `${PRELUDE}${body}\nreturn replies`;
  return { source, sha: hash('sha1', source) };
}
