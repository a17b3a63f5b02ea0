import { ASSUMED_PATIENCE_MS, MAX_PATIENCE_MS } from './patience.js';
import type { Job } from './ticket.js';

/** One or two slow requests may be slow in themselves. */
const WITNESSES = 3;
/** Deadlines that differ by less than this factor can come from one setting. */
const ALIKE = 2;

const patienceOf = ({ arrivedAtMs, deadlineAtMs }: Job): number =>
  deadlineAtMs === Infinity ? ASSUMED_PATIENCE_MS : Math.min(MAX_PATIENCE_MS, deadlineAtMs - arrivedAtMs);

/** Longest first. */
const patienceByLength = (jobs: readonly Job[]): number[] => jobs.map(patienceOf).sort((one, other) => other - one);

function commonestAddress(jobs: readonly Job[]): string {
  const counts = new Map<string, number>();
  for (const { address } of jobs) counts.set(address, (counts.get(address) ?? 0) + 1);
  return [...counts].reduce((most, entry) => (entry[1] > most[1] ? entry : most))[0];
}

/**
 * The callers that a limit applies to. One caller's requests can imitate any queue or stall, so they are evidence only
 * against that caller. A real queue delays everyone, and so soon brings everyone in.
 */
export class Scope {
  #address: string | undefined;
  #anyAddress = false;
  /** Callers behind one address are told apart by this alone. Inventing names would let one pass for several. */
  #patienceMs = 0;
  #reachMs = 0;
  #surged = false;
  readonly #witnesses = new Set<Job>();

  get empty(): boolean {
    return this.#patienceMs === 0;
  }

  includes(job: Job): boolean {
    if (patienceOf(job) > Math.min(ALIKE * this.#patienceMs, this.#reachMs)) return false;
    return this.#anyAddress || job.address === this.#address;
  }

  /** Callers who wait longer than this are left out: they are being served, whatever the others' deadlines. */
  reach(patienceMs: number): void {
    this.#reachMs = Math.max(this.#reachMs, patienceMs);
  }

  /** The limit rests on a surge, and not only on some callers having given up. */
  surge(): void {
    this.#surged = true;
    this.#reachMs = Infinity;
  }

  /** Begins with the caller who sent most of these requests. */
  open(running: readonly Job[]): void {
    if (running.length < WITNESSES) return;
    this.#address = commonestAddress(running);
    const patience = patienceByLength(running.filter(({ address }) => address === this.#address));
    this.#patienceMs = patience[patience.length >> 1] ?? 0;
  }

  /** These requests are being delayed. One with no deadline may not mind, and is not held for others who do. */
  delayed(jobs: readonly Job[]): void {
    this.widen(this.#surged ? jobs : jobs.filter(({ deadlineAtMs }) => deadlineAtMs < Infinity));
  }

  /** Takes in the callers of these requests, once there have been enough. */
  widen(harmed: readonly Job[]): void {
    for (const job of harmed) if (!this.includes(job) && patienceOf(job) <= this.#reachMs) this.#witnesses.add(job);
    if (this.#witnesses.size < WITNESSES) return;
    const jobs = [...this.#witnesses];
    this.#anyAddress ||= jobs.filter(({ address }) => address !== this.#address).length >= WITNESSES;
    this.#patienceMs = Math.max(this.#patienceMs, patienceByLength(jobs)[WITNESSES - 1] ?? 0);
    // At most four are left: two from other addresses, and two that are more patient.
    for (const job of jobs) if (this.includes(job)) this.#witnesses.delete(job);
  }

  includeAll(): void {
    this.#anyAddress = true;
    this.#patienceMs = this.#reachMs = Infinity;
  }
}
