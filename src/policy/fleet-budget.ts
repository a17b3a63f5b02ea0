import { affords, Budget, type BudgetRules } from './budget.js';
import type { Report, Standing } from './fleet-ledger.js';
import { Alarm, type Runtime } from './runtime.js';

export type Sync = (report: Omit<Report, 'member'>) => Standing | Promise<Standing>;

// The least time between two reports, by what there is to say. The fleet overspends by what it lends in the first.
const SPENDING_GAP_MS = 10;
const ROUTINE_GAP_MS = 250;
const KEEP_ALIVE_GAP_MS = 1000;
/** About the longest that a first backoff lasts. */
const WATCH_MS = 250;
/** A standing, a permit or a count of attempts in flight says nothing once it is older than this. */
const FRESH_MS = 2000;

/**
 * A client's share in a fleet's budget. It answers at once, from the last standing that it heard and what it has done
 * since, and reports in the background. It keeps its own books too, and goes by those while it has no fresh standing.
 */
export class FleetBudget extends Budget {
  readonly #alarm: Alarm;
  #standing: Standing | undefined;
  #heardAtMs = -Infinity;
  #reportedAtMs = -Infinity;
  /** How soon after the last report the next is due. Infinity while there is nothing to say. */
  #gapMs = Infinity;
  #reporting = false;
  #cutOff = false;

  #successes = 0;
  #failedRetries = 0;
  /** The change in the balance that the report under way carries. */
  #unconfirmed = 0;
  #lent = 0;
  #inFlight = 0;
  #askedAtMs = -Infinity;
  #wantsProbe = false;
  #permitAtMs = -Infinity;

  constructor(
    rules: BudgetRules,
    private readonly runtime: Runtime,
    private readonly sync: Sync,
  ) {
    super(rules, runtime.now());
    this.#alarm = new Alarm(runtime, () => this.#report());
    this.#reportWithin(0);
  }

  override remaining(nowMs: number): number {
    const own = super.remaining(nowMs);
    const standing = this.#fresh(nowMs);
    return standing ? Math.max(0, this.#balance(standing) - standing.othersLent - this.#lent) : own;
  }

  override canLend(nowMs: number, inFlight: number): boolean {
    this.#inFlight = inFlight;
    this.#askedAtMs = nowMs;
    // A call asks as it fails and again after its backoff, by when the answer to this report is in.
    this.#reportWithin(SPENDING_GAP_MS);
    const standing = this.#fresh(nowMs);
    if (!standing) return super.canLend(nowMs, inFlight);
    return affords(this.#balance(standing), standing.othersLent + this.#lent, standing.othersInFlight + inFlight);
  }

  /** True uses up a permit. False has asked the fleet for one, so ask again in about 100 ms. */
  override mayProbe(nowMs: number): boolean {
    const permitted = nowMs - this.#permitAtMs < FRESH_MS;
    if (permitted) this.#permitAtMs = -Infinity;
    else {
      this.#wantsProbe = true;
      this.#reportWithin(ROUTINE_GAP_MS);
    }
    return permitted || this.#cutOff;
  }

  override lend(): void {
    super.lend();
    this.#lent++;
    this.#reportWithin(SPENDING_GAP_MS);
  }

  override settle(kept: boolean, nowMs: number): void {
    super.settle(kept, nowMs);
    this.#lent--;
    if (kept) this.#failedRetries++;
    this.#reportWithin(SPENDING_GAP_MS);
  }

  override earn(): void {
    super.earn();
    this.#successes++;
    this.#reportWithin(ROUTINE_GAP_MS);
  }

  #fresh(nowMs: number): Standing | undefined {
    return nowMs - this.#heardAtMs < FRESH_MS ? this.#standing : undefined;
  }

  get #unreported(): number {
    return this.#successes * this.rules.perSuccess - this.#failedRetries;
  }

  #balance({ balance }: Standing): number {
    return Math.min(this.rules.cap, balance + this.#unconfirmed + this.#unreported);
  }

  #reportWithin(gapMs: number): void {
    if (gapMs >= this.#gapMs) return;
    this.#gapMs = gapMs;
    if (!this.#reporting) this.#schedule();
  }

  #schedule(): void {
    if (this.#gapMs === Infinity) return;
    const gapMs = this.#cutOff ? KEEP_ALIVE_GAP_MS : this.#gapMs;
    this.#alarm.set(Math.max(this.runtime.now(), this.#reportedAtMs + gapMs));
  }

  #report(): void {
    const nowMs = this.runtime.now();
    const report = {
      successes: this.#successes,
      failedRetries: this.#failedRetries,
      lent: this.#lent,
      inFlight: nowMs - this.#askedAtMs < FRESH_MS ? this.#inFlight : 0,
      // Asked for again while the last request for one was under way.
      wantsProbe: this.#wantsProbe && nowMs - this.#permitAtMs >= FRESH_MS,
    };
    // A report that fails is not made up for: by then it is old news, and it may have arrived after all.
    this.#unconfirmed = this.#unreported;
    this.#successes = this.#failedRetries = 0;
    this.#wantsProbe = false;
    this.#reportedAtMs = nowMs;
    this.#gapMs = this.#lent > 0 ? KEEP_ALIVE_GAP_MS : Infinity;
    this.#reporting = true;

    const answer = this.sync(report);
    if (!('then' in answer)) this.#heard(answer);
    else {
      answer.then(
        (standing) => this.#heard(standing),
        () => this.#heard(undefined),
      );
    }
  }

  /** A call that is backing off would then find its answer out of date, as would all the others, and all would spend. */
  #isRunningOut({ balance, othersLent }: Standing): boolean {
    return balance - othersLent >= 1 && balance - othersLent < this.rules.cap / 2;
  }

  #heard(standing: Standing | undefined): void {
    this.#standing = standing;
    this.#heardAtMs = this.runtime.now();
    this.#cutOff = standing === undefined;
    this.#unconfirmed = 0;
    if (standing && this.#heardAtMs - this.#askedAtMs < WATCH_MS && this.#isRunningOut(standing)) {
      this.#reportWithin(SPENDING_GAP_MS);
    }
    this.#reporting = false;
    if (standing?.mayProbe) this.#permitAtMs = this.#heardAtMs;
    this.#schedule();
  }
}
