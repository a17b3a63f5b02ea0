import type { Runtime } from '../policy/runtime.js';

export const realRuntime: Runtime = {
  now: () => performance.now(),
  random: () => Math.random(),
  at(atMs, wake) {
    // Node's timers may fire a fraction early, and a server's hint must never be cut short.
    const arm = (): NodeJS.Timeout => setTimeout(ring, Math.max(1, Math.ceil(atMs - performance.now())));
    const ring = (): void => {
      if (performance.now() < atMs) timer = arm();
      else wake();
    };
    let timer = arm();
    return () => clearTimeout(timer);
  },
};
