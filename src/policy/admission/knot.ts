import { MAX_SEARCHED } from './line.js';
import type { RouteLoad } from './route-load.js';
import type { Ticket } from './ticket.js';

const KNOT_GOALS = 2;
/** A request that has run no longer than the front did is in the same queue, though it was overtaken. */
const PASSED_FACTOR = 1.25;
const MIN_STUCK = 3;

/**
 * What runs may be waiting for what is held, as when a service calls itself. Their callers are content, and yet
 * nothing is answered, or half the places are kept by requests that later ones have long since passed.
 */
export function knotted(route: RouteLoad, nowMs: number): boolean {
  const { flow, pending, overtaken } = route;
  if (route.stalled || route.room.size === 0) return false;
  // A slow handler's answers are far apart even when nothing is wrong.
  const longMs = Math.max(KNOT_GOALS * flow.goalMs, flow.frontMs / 2);
  const content = ({ leftAtMs, job }: Ticket): boolean => leftAtMs === Infinity && nowMs < job.deadlineAtMs;
  if (pending.oldest && content(pending.oldest) && route.silenceMs(nowMs) >= longMs) return true;

  let stuck = 0;
  let ticket = overtaken.oldest;
  for (; ticket && stuck < MAX_SEARCHED && nowMs - ticket.startedAtMs >= longMs; ticket = ticket.newer) {
    if (content(ticket) && ticket.serviceMs(nowMs) >= PASSED_FACTOR * flow.frontMs) stuck++;
  }
  return stuck >= Math.max(MIN_STUCK, Math.min(MAX_SEARCHED, route.running / 2));
}
