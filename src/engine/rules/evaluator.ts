import { matches } from '../../util/pattern.js';
import { groupBy, insert } from '../../util/statistics.js';
import type { Facts, Subject, SubjectLabels, Withheld } from '../facts/fact.js';
import { explainRule } from './explain.js';
import { type EngineRun, withEngineRuns } from './predicate.js';
import { infoOf, Rule, type RuleOptions } from './rule.js';
import { LABELS, type Override, type RuleFile, type RuleSet } from './schema/rule.js';
import { type Evaluator, type Explanation, type RecentDiagnoses, RULE_IS_OFF, type Verdict } from './verdict.js';
import type { Catalogue } from './vocabulary.js';

const MOST_REMEMBERED = 4096;

type RuleFor = (labels: SubjectLabels) => Rule;

/** More labels beat fewer. Between equal numbers the narrowest label decides, and then a name beats a pattern. */
function specificity({ where }: Override): number {
  const labels = LABELS.reduce((sum, label, place) => sum + (where[label] ? 2 ** LABELS.length + 2 ** place : 0), 0);
  return 2 * labels + Number(!LABELS.some((label) => where[label]?.some((name) => name.includes('*'))));
}

function applies({ where }: Override, labels: SubjectLabels): boolean {
  return LABELS.every((label) => where[label]?.some((pattern) => matches(pattern, labels[label])) ?? true);
}

/** Returns a function that gives the form which a site's overrides give the rule, made when a subject first needs it. */
export function ruleVariants(
  file: RuleFile,
  catalogue: Catalogue,
  all: readonly Override[],
  options?: RuleOptions,
): RuleFor {
  // The sort is stable, so that of two equally specific overrides the later one wins.
  const overrides = all.filter(({ rule }) => rule === file.id).sort((a, b) => specificity(a) - specificity(b));
  const selectedOn = LABELS.filter((label) => overrides.some(({ where }) => where[label]));
  const byOverrides = new Map<string, Rule>();
  const byLabels = new Map<string, Rule>();

  function matching(labels: SubjectLabels): Rule {
    if (byLabels.size >= MOST_REMEMBERED) byLabels.clear();
    const applying = overrides.filter((override) => applies(override, labels));
    const key = applying.map((override) => overrides.indexOf(override)).join();
    return byOverrides.get(key) ?? insert(byOverrides, key, new Rule(file, catalogue, applying, options));
  }

  if (overrides.length === 0) {
    let only: Rule | undefined;
    return (labels) => (only ??= matching(labels));
  }
  return (labels) => {
    let key = '';
    for (const label of selectedOn) key += `${labels[label] ?? ''}\0`;
    return byLabels.get(key) ?? insert(byLabels, key, matching(labels));
  };
}

/** Asks a subject for each window and grace once, however many rules share it. */
class Windows {
  readonly openRules: Subject['openRules'];
  readonly notes: Subject['notes'];
  readonly recentDiagnosis: RecentDiagnoses['recentDiagnosis'];
  private readonly seen: { window: number; grace: number | undefined; facts: Facts | Withheld }[] = [];

  constructor(private readonly subject: Subject & RecentDiagnoses) {
    this.openRules = subject.openRules;
    this.notes = subject.notes;
    this.recentDiagnosis = subject.recentDiagnosis;
  }

  factsOver(window: number, grace: number | undefined): Facts | Withheld {
    for (const seen of this.seen) if (seen.window === window && seen.grace === grace) return seen.facts;
    const facts = this.subject.factsOver(window, grace);
    this.seen.push({ window, grace, facts });
    return facts;
  }
}

type RuleStep<T> = (rule: Rule, subject: Windows, pending: EngineRun[], place: number) => T | undefined;

function judgeOne(rule: Rule, subject: Windows, pending: EngineRun[]): Verdict {
  const { info, isFalse, isUnknown } = rule;
  if (!rule.enabled) return { rule: info, state: 'false', withdrawnBecause: RULE_IS_OFF };
  const facts = subject.factsOver(info.window, info.grace);
  if ('withheld' in facts) return isUnknown;
  const decision = rule.decide(facts, pending);
  if (!decision) return isUnknown;
  if (decision.by.kind === 'veto' && decision.by.withdraws)
    return { rule: info, state: 'false', withdrawnBecause: decision.by.says.fill(facts) };
  if (!decision.holds || decision.by.kind === 'veto') {
    const mustClear = rule.clearsWhen && subject.openRules?.includes(info.id);
    return mustClear && !rule.clearsWhen?.isTrue(facts, pending) ? isUnknown : isFalse;
  }
  const recent = subject.recentDiagnosis?.(info.id);
  return { rule: info, state: 'holds', diagnose: rule.diagnoser(decision.by, facts, pending, recent) };
}

/** Leaves out a rule that has no open finding, if it can be shown not to hold. */
function skimOne(rule: Rule, subject: Windows, pending: EngineRun[], place: number): Verdict | undefined {
  const { id, window, grace } = rule.info;
  if (subject.openRules?.includes(id)) return judgeOne(rule, subject, pending);
  if (!rule.enabled) return undefined;
  const facts = subject.factsOver(window, grace);
  return 'withheld' in facts || rule.screen.rulesOut(facts, pending, subject.notes, place)
    ? undefined
    : judgeOne(rule, subject, pending);
}

function explainOne(rule: Rule, subject: Windows, pending: EngineRun[]): Explanation {
  const { info } = rule;
  if (!rule.enabled)
    return { rule: info.id, state: 'false', summary: 'The rule is switched off here.', conditions: [] };
  const facts = subject.factsOver(info.window, info.grace);
  if ('withheld' in facts) return { rule: info.id, state: 'unknown', summary: facts.withheld, conditions: [] };
  return { rule: info.id, ...explainRule(rule, facts, pending) };
}

export function createEvaluator({ rules, overrides }: RuleSet, catalogue: Catalogue, options?: RuleOptions): Evaluator {
  const byScope = new Map(
    [...groupBy(rules, ({ scope }) => scope)].map(([scope, files]) => [
      scope,
      files.map((file) => ruleVariants(file, catalogue, overrides, options)),
    ]),
  );

  function eachRule<T>(subject: Subject, one: RuleStep<T>): T[] | Promise<T[]> {
    const windows = new Windows(subject);
    const own = byScope.get(subject.scope) ?? [];
    return withEngineRuns((pending) => {
      const results: T[] = [];
      for (let place = 0; place < own.length; place++) {
        const result = one((own[place] as RuleFor)(subject.labels), windows, pending, place);
        if (result) results.push(result);
      }
      return results;
    });
  }

  return {
    rules: rules.map(infoOf),
    judge(subject, skims, inFull) {
      if (!skims || !inFull?.size) return eachRule(subject, skims ? skimOne : judgeOne);
      return eachRule(subject, (rule, ...rest) => (inFull.has(rule.info.id) ? judgeOne : skimOne)(rule, ...rest));
    },
    explain: async (subject) => eachRule(subject, explainOne),
  };
}
