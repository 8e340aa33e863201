import type { Facts } from '../facts/fact.js';
import type { Effort, EngineRun, Predicate } from './predicate.js';

const SORTED_EVERY = 256;
/** A subject's note is passed over this often, in case something cheaper would do by now. */
const AFRESH_EVERY = 23;

/** One way to show that a rule does not hold, with how often it has done so and at what cost. */
interface Disproof {
  /** Without a veto, it is that every check fails. */
  veto: Predicate | undefined;
  successes: number;
  effort: Effort;
}

const worth = ({ successes, effort }: Disproof): number => (successes + 1) / (effort.spent + 1);

/**
 * Shows cheaply that a rule does not hold, which is so for nearly every rule and subject. Any one veto is enough for
 * that, and so is the failure of every check, so it first tries what did it for this subject last time, and then
 * what has been the best value for all. The order changes only the cost.
 */
export class Screen {
  private readonly disproofs: Disproof[];
  private readonly byWorth: Disproof[];
  private uses = 0;

  constructor(
    private readonly overruling: readonly Predicate[],
    vetoes: readonly Predicate[],
    private readonly checks: readonly Predicate[],
  ) {
    this.disproofs = [undefined, ...vetoes].map((veto) => ({ veto, successes: 0, effort: { spent: 0 } }));
    this.byWorth = [...this.disproofs];
  }

  /** If false, the rule may or may not hold. `notes` are the subject's, in which this rule has the given place. */
  rulesOut(facts: Facts, pending: EngineRun[], notes: number[] | undefined, place: number): boolean {
    for (const check of this.overruling) if (check.mayHold(facts)) return false;
    if (++this.uses % SORTED_EVERY === 0) this.sort();
    const noted = notes && place < notes.length && this.uses % AFRESH_EVERY !== 0 ? notes[place] : undefined;
    const last = noted === undefined ? undefined : this.disproofs[noted];
    if (last && this.succeeds(last, facts, pending, undefined)) return true;
    for (const disproof of this.byWorth) {
      if (disproof === last || !this.succeeds(disproof, facts, pending, disproof.effort)) continue;
      disproof.successes++;
      if (notes) notes[place] = this.disproofs.indexOf(disproof);
      return true;
    }
    return false;
  }

  private succeeds({ veto }: Disproof, facts: Facts, pending: EngineRun[], effort: Effort | undefined): boolean {
    if (veto) return veto.isSurelyTrue(facts, pending, effort);
    for (const check of this.checks) if (check.mayHold(facts, effort)) return false;
    return true;
  }

  private sort(): void {
    this.byWorth.sort((a, b) => worth(b) - worth(a));
    // The past fades, so that the order follows the site's jobs, and one that is seldom reached gets another try.
    for (const disproof of this.disproofs) {
      disproof.successes *= 0.9;
      disproof.effort.spent *= 0.9;
    }
  }
}
