import { createRequire } from 'node:module';
import express, { type ErrorRequestHandler, type RequestHandler } from 'express';
import type { GuardName } from '../contenders.js';

/** Each call makes middleware with state of its own. */
export interface Guard {
  before(writes: boolean): RequestHandler[];
  /** Answers a relay's failed outbound call. */
  onError(): ErrorRequestHandler;
}

export const UNGUARDED: Guard = {
  before: () => [],
  onError: () => (_error, _req, res, _next) => void res.sendStatus(502),
};

export const LOAD_GUARD: Record<GuardName, () => Promise<Guard>> = {
  async stormbrake() {
    const library = await import('stormbrake/express');
    return {
      before(writes) {
        // Without `trust`, no caller's "critical" counts. It says who the callers are, and nothing about capacity:
        // the contenders' clients send a User-Agent, and the bystanders, one of which lies, do not.
        const guard = library.guard({ trust: (req) => req.get('user-agent') !== undefined });
        return writes ? [guard, express.json(), library.idempotency({ scope: () => 'bench' })] : [guard];
      },
      onError: () => library.errorHandler(),
    };
  },
  async 'overload-protection'() {
    const protect: (framework: string) => RequestHandler = createRequire(import.meta.url)('overload-protection');
    return { ...UNGUARDED, before: () => [protect('express')] };
  },
};
