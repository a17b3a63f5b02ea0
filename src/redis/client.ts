import type { Reply, Script } from './script.js';

interface IoRedis {
  evalsha(sha: string, keyCount: number, ...keysAndArguments: string[]): Promise<unknown>;
  eval(source: string, keyCount: number, ...keysAndArguments: string[]): Promise<unknown>;
}

interface NodeRedis {
  evalSha(sha: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
  eval(source: string, options: { keys: string[]; arguments: string[] }): Promise<unknown>;
}

/** A client or a cluster client, of ioredis or of node-redis. */
export type RedisClient = IoRedis | NodeRedis;

export function isRedisClient(value: unknown): value is RedisClient {
  const { evalsha, evalSha } = (value ?? {}) as Partial<IoRedis & NodeRedis>;
  return typeof (evalSha ?? evalsha) === 'function';
}

/** Whether `error` is the server's reply of that kind. */
export const isReply = (error: unknown, kind: 'NOSCRIPT' | 'CROSSSLOT'): boolean =>
  String((error as Error | undefined)?.message).startsWith(kind);

/** Runs a script by its hash. A server that has restarted, failed over or been flushed is sent the source. */
export async function evaluate(client: RedisClient, script: Script, keys: string[], args: string[]): Promise<Reply[]> {
  try {
    if ('evalSha' in client) return (await client.evalSha(script.sha, { keys, arguments: args })) as Reply[];
    return (await client.evalsha(script.sha, keys.length, ...keys, ...args)) as Reply[];
  } catch (error) {
    if (!isReply(error, 'NOSCRIPT')) throw error;
    if ('evalSha' in client) return (await client.eval(script.source, { keys, arguments: args })) as Reply[];
    return (await client.eval(script.source, keys.length, ...keys, ...args)) as Reply[];
  }
}
