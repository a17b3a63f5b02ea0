import type { Response } from 'express';
import { HEADER } from '../headers/wire.js';
import { serverMetrics } from '../telemetry/server-metrics.js';
import { Visit } from './visit.js';

/** Tells the layers above that the one next to the fault has already retried. A handler's own choice stands. */
export function markDoNotRetry(res: Response): void {
  if (res.headersSent || res.hasHeader(HEADER.shouldRetry)) return;
  res.setHeader(HEADER.shouldRetry, 'false');
  Visit.existing(res)?.span?.doNotRetry();
  serverMetrics()?.doNotRetry.add(1);
}
