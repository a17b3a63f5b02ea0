import type { Pass } from '../policy/pacing/gate.js';
import type { WireWatcher } from './wire.js';

/** A server may be this slow to read a new connection. A reply that comes sooner proves that it has. */
const ACCEPT_MS = 250;

/** Tells the gate when a request has reached the server, which only a stated rate needs, and when it is over. */
export function passWatcher(pass: Pass, timed: boolean): WireWatcher {
  return {
    connected(fresh: boolean): void {
      if (!fresh) pass.arrived();
      else if (timed) setTimeout(pass.arrived, ACCEPT_MS).unref();
    },
    closed(failed: boolean): void {
      // A failure is classified a moment after its request closes, and may hold back whoever takes the place.
      if (failed) setImmediate(pass.release);
      else pass.release();
    },
  };
}
