import type { Scope } from '../../engine/facts/fact.js';
import type { Evaluator, Explanation, RuleInfo, Verdict } from '../../engine/rules/verdict.js';

const PRECEDENCE = { unknown: 0, false: 1, holds: 2 };

/** The verdict that best explains a rule: one that held, or else one that was not unknown. If explained, the last such. */
export interface RuleOutcome extends Pick<Explanation, 'rule' | 'state'>, Partial<Omit<Explanation, 'rule' | 'state'>> {
  scope: Scope;
  /** The end of the window that the verdict is about. */
  at: number;
}

/** Records the rules' verdicts during a replay, so that `--explain` covers the entire log and not just its end. */
export class VerdictLog {
  /** The end of the windows now being judged. */
  now = 0;
  private readonly outcomes = new Map<string, RuleOutcome>();

  constructor(
    private readonly evaluator: Evaluator,
    private readonly explains: boolean,
  ) {}

  /** An evaluator that has only the rules that `applies` accepts, and records their verdicts here. */
  watch(applies: (rule: RuleInfo) => boolean): Evaluator {
    const { evaluator } = this;
    const rules = evaluator.rules.filter(applies);
    const [scopes, ids] = [new Set(rules.map(({ scope }) => scope)), new Set(rules.map(({ id }) => id))];
    // Without explanations, all that is asked of a rule is whether it was ever decided, and whether it ever held.
    const undecided = new Set([...ids].filter((id) => (this.outcomes.get(id)?.state ?? 'unknown') === 'unknown'));
    const record = (all: Verdict[], explanations: Explanation[] = []): Verdict[] => {
      const verdicts = all.filter(({ rule }) => ids.has(rule.id));
      for (const verdict of verdicts) {
        if (verdict.state !== 'unknown') undecided.delete(verdict.rule.id);
        this.note(verdict, explanations);
      }
      return verdicts;
    };
    return {
      rules,
      explain: (subject) => evaluator.explain(subject),
      judge: (subject, skims) => {
        if (!scopes.has(subject.scope)) return [];
        const verdicts = evaluator.judge(subject, skims && !this.explains, undecided);
        if (Array.isArray(verdicts) && !this.explains) return record(verdicts);
        return Promise.resolve(verdicts).then(async (all) =>
          record(all, this.explains ? await evaluator.explain(subject) : []),
        );
      },
    };
  }

  /** The outcomes of the job rules in order of rank, then those of the device rules. */
  get all(): RuleOutcome[] {
    const outcomes = this.evaluator.rules.flatMap(({ id }) => this.outcomes.get(id) ?? []);
    return outcomes.sort((a, b) => Number(b.scope === 'job') - Number(a.scope === 'job'));
  }

  private note({ rule: { id, scope }, state }: Verdict, explanations: readonly Explanation[]): void {
    const known = this.outcomes.get(id)?.state;
    if (PRECEDENCE[state] < PRECEDENCE[known ?? 'unknown'] || (state === known && !this.explains)) return;
    const explanation = explanations.find(({ rule }) => rule === id);
    this.outcomes.set(id, { rule: id, scope, state, at: this.now, ...explanation });
  }
}
