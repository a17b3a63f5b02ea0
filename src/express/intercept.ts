import type { Response } from 'express';

export type Method = (this: Response, ...args: unknown[]) => unknown;

/** Puts `around` in the place of one of a response's methods, and hands it the method that was there. */
export function intercept(
  res: Response,
  name: 'writeHead' | 'write' | 'end',
  around: (method: Method, args: unknown[]) => unknown,
): void {
  const methods = res as unknown as Record<typeof name, Method>;
  const method = methods[name];
  // Not assigned in one step: V8 puts a function literal that is assigned to a property in its old generation, from
  // where it keeps the whole request alive until the next full collection.
  const replacement: Method = (...args) => around(method, args);
  methods[name] = replacement;
}
