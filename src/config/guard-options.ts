import * as v from 'valibot';
import { callback, modeOption, numberIn, options, wholeNumber } from './schema.js';

type OfRequest = (request: unknown) => unknown;

/** The usual names of health and metrics routes. */
const EXEMPT = [
  '/health',
  '/healthz',
  '/healthcheck',
  '/health/live',
  '/health/ready',
  '/livez',
  '/readyz',
  '/liveness',
  '/readiness',
  '/metrics',
];

const PATHS = "a list of paths that begin with '/', or a function";

const share = numberIn(0, 1);

export const guardSchema = options({
  retryRatio: v.optional(options({ threshold: v.optional(share, 0.2), ceiling: v.optional(share) }), {}),
  group: v.optional(callback<OfRequest>()),
  maxConcurrent: v.optional(wholeNumber(1)),
  maxQueue: v.optional(wholeNumber(0), 10_000),
  priority: v.optional(callback<OfRequest>()),
  trust: v.optional(callback<OfRequest>()),
  exempt: v.optional(
    v.union([v.array(v.pipe(v.string(PATHS), v.startsWith('/', PATHS))), callback<OfRequest>()], PATHS),
    EXEMPT,
  ),
  mode: modeOption,
});

export type GuardSettings = v.InferOutput<typeof guardSchema>;
