/** How late a process's timers ran. */
export interface LoopDelay {
  readonly p95Ms: number;
  readonly maxMs: number;
  /** The share of a core that the process used. A late loop that used little was kept waiting by the machine. */
  readonly cores: number;
}

/** The shortest backoff of any contender: a loop that is often later than this is no longer running their policy. */
const OFTEN_MS = 50;
/** Half of the attempt timeout. A burst of a few hundred calls stalls its own process for less. */
const EVER_MS = 500;

/** Why a run must be discarded, if it must. */
export function starvation(loops: Readonly<Record<string, LoopDelay>>, timeoutsScale: number): string | undefined {
  for (const [name, { p95Ms, maxMs }] of Object.entries(loops)) {
    if (maxMs > EVER_MS * timeoutsScale) return `the ${name}'s event loop stalled for ${maxMs} ms`;
    // One long stall is one sample, which in a short run is more than 5% of them.
    if (p95Ms > OFTEN_MS && p95Ms < maxMs) return `the ${name}'s event loop ran ${p95Ms} ms late at p95`;
  }
  return undefined;
}
