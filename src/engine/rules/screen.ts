import type { Facts } from '../facts/fact.js';
import type { Effort, EngineRun, Predicate } from './predicate.js';

const SORTED_EVERY = 256;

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
 * that, and so is the failure of every check, so it first tries those that have been the best value. The order changes
 * only the cost.
 */
export class Screen {
  private readonly disproofs: Disproof[];
  private uses = 0;

  constructor(
    private readonly overruling: readonly Predicate[],
    vetoes: readonly Predicate[],
    private readonly checks: readonly Predicate[],
  ) {
    this.disproofs = [undefined, ...vetoes].map((veto) => ({ veto, successes: 0, effort: { spent: 0 } }));
  }

  /** If false, the rule may or may not hold. */
  rulesOut(facts: Facts, pending: EngineRun[]): boolean {
    for (const check of this.overruling) if (check.mayHold(facts)) return false;
    if (++this.uses % SORTED_EVERY === 0) this.sort();
    for (const disproof of this.disproofs) {
      const { veto, effort } = disproof;
      if (veto ? !veto.isTrue(facts, pending, effort) : this.mayPassCheck(facts, effort)) continue;
      disproof.successes++;
      return true;
    }
    return false;
  }

  private mayPassCheck(facts: Facts, effort: Effort): boolean {
    for (const check of this.checks) if (check.mayHold(facts, effort)) return true;
    return false;
  }

  private sort(): void {
    this.disproofs.sort((a, b) => worth(b) - worth(a));
    // The past fades, so that the order follows the site's jobs, and one that is seldom reached gets another try.
    for (const disproof of this.disproofs) {
      disproof.successes *= 0.9;
      disproof.effort.spent *= 0.9;
    }
  }
}
