import { type BudgetRules, trickled } from './budget.js';

/** What one client tells the fleet. */
export interface Report {
  readonly member: string;
  /** Since its last report. */
  readonly successes: number;
  readonly failedRetries: number;
  /** As of now. */
  readonly lent: number;
  readonly inFlight: number;
  readonly wantsProbe: boolean;
}

/** What it hears back. */
export interface Standing {
  readonly balance: number;
  readonly othersLent: number;
  readonly othersInFlight: number;
  readonly mayProbe: boolean;
}

/** A member that has been silent this long has died, and its loans with it. */
export const MEMBER_TIMEOUT_MS = 3000;
export const SWEEP_GAP_MS = 1000;
/** While nothing succeeds, the whole fleet sends one probe in this time. */
export const PROBE_GAP_MS = 1000;

/** One retry budget for many clients. The Lua in redis/ledger.ts must answer as this does. */
export class FleetLedger {
  readonly #members = new Map<string, { lent: number; inFlight: number; expiresAtMs: number }>();
  #balance: number | undefined;
  #atMs = 0;
  #sweptAtMs = -Infinity;
  #probes = 0;
  #probeWantedAtMs = -Infinity;
  #probedAtMs = -Infinity;

  sync(report: Report, rules: BudgetRules, nowMs: number): Standing {
    const { member, successes, failedRetries, lent, inFlight } = report;
    const elapsedMs = Math.max(0, nowMs - this.#atMs);
    const before = this.#balance === undefined ? rules.initial : trickled(this.#balance, elapsedMs, rules);
    const balance = Math.max(0, Math.min(rules.cap, before + successes * rules.perSuccess - failedRetries));
    this.#balance = balance;
    this.#atMs = nowMs;

    const sweeping = nowMs - this.#sweptAtMs >= SWEEP_GAP_MS;
    if (sweeping) this.#sweptAtMs = nowMs;
    this.#members.delete(member);
    let othersLent = 0;
    let othersInFlight = 0;
    for (const [name, other] of this.#members) {
      if (sweeping && other.expiresAtMs <= nowMs) this.#members.delete(name);
      else {
        othersLent += other.lent;
        othersInFlight += other.inFlight;
      }
    }
    if (lent + inFlight > 0) this.#members.set(member, { lent, inFlight, expiresAtMs: nowMs + MEMBER_TIMEOUT_MS });
    return { balance, othersLent, othersInFlight, mayProbe: this.#grantsProbe(report, rules, nowMs) };
  }

  /** Each success pays for a probe, but only while one is wanted: good times must not save up for an outage. */
  #grantsProbe({ successes, wantsProbe }: Report, { cap }: BudgetRules, nowMs: number): boolean {
    this.#probes = nowMs - this.#probeWantedAtMs < PROBE_GAP_MS ? Math.min(cap, this.#probes + successes) : 0;
    if (!wantsProbe) return false;
    this.#probeWantedAtMs = nowMs;
    if (this.#probes >= 1) this.#probes--;
    else if (nowMs - this.#probedAtMs < PROBE_GAP_MS) return false;
    this.#probedAtMs = nowMs;
    return true;
  }
}
