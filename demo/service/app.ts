import { trace } from '@opentelemetry/api';
import express, { type ErrorRequestHandler, type Express, type RequestHandler } from 'express';
import got, { type Got } from 'got';
import { createClient } from 'stormbrake';
import { errorHandler, guard } from 'stormbrake/express';
import { FAULT_PATH, HEALTH_PATH, ITEMS_PATH, type Role, TRACE_ID_HEADER, type Variant } from '../topology.js';
import { createInventory } from './inventory.js';

/** got has no timeout of its own, and without one an overload causes no retries. */
const INVENTORY_TIMEOUT_MS = 2_000;

/** The variants differ in three lines: the client, `guard()` and `errorHandler()`. */
export function createApp(variant: Variant, role: Role, downstream: string | undefined): Express {
  const braked = variant === 'stormbrake';
  const app = express();
  const inventory = downstream === undefined ? createInventory() : undefined;

  app.get(HEALTH_PATH, (_req, res) => void res.sendStatus(200));
  if (inventory) app.put(FAULT_PATH, inventory.setFault);
  app.use(revealTraceId);

  if (braked) app.use(guard());
  app.get(`${ITEMS_PATH}/:id`, inventory?.serve ?? relay(clientOf(braked, role), downstream));
  app.use(braked ? errorHandler() : badGateway);
  return app;
}

function clientOf(braked: boolean, role: Role): Got {
  const timeoutMs = role === 'orders' ? INVENTORY_TIMEOUT_MS : undefined;
  return braked
    ? createClient({ caller: role, attemptTimeoutMs: timeoutMs })
    : got.extend({ timeout: { request: timeoutMs } });
}

function relay(client: Got, downstream: string | undefined): RequestHandler {
  return (req, res, next) => {
    const url = new URL(`${ITEMS_PATH}/${encodeURIComponent(String(req.params.id))}`, downstream);
    // Express 4 does not catch a handler's rejection.
    const item = client.get(url).json();
    item.then((body) => res.json(body), next);
  };
}

const revealTraceId: RequestHandler = (_req, res, next) => {
  const span = trace.getActiveSpan();
  if (span) res.set(TRACE_ID_HEADER, span.spanContext().traceId);
  next();
};

const badGateway: ErrorRequestHandler = (error, _req, res, _next) => void res.sendStatus(error.status ?? 502);
