// A provider's limits. They share no code with stormbrake's limiters, so that its client is not measured against itself.

export interface Verdict {
  readonly admitted: boolean;
  readonly remaining: number;
  /** Until more quota is available. */
  readonly resetMs: number;
}

export type Limiter = (nowMs: number) => Verdict;

export interface Limit {
  readonly limit: number;
  /** For `concurrency`, how long each request holds its place. */
  readonly windowMs: number;
}

/** A window opens with the first request after the last one closed. */
function fixed({ limit, windowMs }: Limit): Limiter {
  let endMs = -Infinity;
  let used = 0;
  return (nowMs) => {
    if (nowMs >= endMs) [endMs, used] = [nowMs + windowMs, 0];
    const admitted = used < limit;
    if (admitted) used++;
    return { admitted, remaining: limit - used, resetMs: endMs - nowMs };
  };
}

function sliding({ limit, windowMs }: Limit): Limiter {
  let expiriesMs: number[] = [];
  return (nowMs) => {
    expiriesMs = expiriesMs.filter((atMs) => atMs > nowMs);
    const admitted = expiriesMs.length < limit;
    if (admitted) expiriesMs.push(nowMs + windowMs);
    return { admitted, remaining: limit - expiriesMs.length, resetMs: (expiriesMs[0] ?? nowMs) - nowMs };
  };
}

function bucket({ limit, windowMs }: Limit): Limiter {
  const tokenMs = windowMs / limit;
  let tokens = limit;
  let lastMs = -Infinity;
  return (nowMs) => {
    tokens = Math.min(limit, tokens + (nowMs - lastMs) / tokenMs);
    lastMs = nowMs;
    const admitted = tokens >= 1;
    if (admitted) tokens--;
    return { admitted, remaining: Math.floor(tokens), resetMs: (1 - (tokens % 1)) * tokenMs };
  };
}

// Requests of one fixed length leave in the order in which they came, which is a sliding window of that length.
export const LIMITERS = { fixed, sliding, bucket, concurrency: sliding };
export type Shape = keyof typeof LIMITERS;

/** The earliest that the last of `calls`, all ready at time 0, can be admitted. */
export function lastAdmissionMs(shape: Shape, { limit, windowMs }: Limit, calls: number): number {
  if (shape === 'bucket') return (Math.max(0, calls - limit) * windowMs) / limit;
  return (Math.ceil(calls / limit) - 1) * windowMs;
}
