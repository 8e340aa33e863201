import type { FactValue, Scope, Subject } from '../facts/fact.js';

export type Confidence = 'high' | 'medium' | 'low';
export type Audience = 'owner' | 'oncall' | 'both';

/** `advice` can wait and is given rarely; `urgent` should wake somebody. */
export type Severity = 'advice' | 'warning' | 'urgent';

/** What the later stages need to know of a rule. */
export interface RuleInfo {
  id: string;
  title: string;
  scope: Scope;
  audience: Audience;
  severity: Severity;
  window: number;
  /** Set where an override replaces the site's start-up grace. */
  grace?: number;
  /** How long the rule must be false before its finding clears. */
  clearAfter: number;
  /** The stated order of root causes: the lowest rank leads. */
  rank: number;
  /** Rules that are symptoms of this one. */
  hides: readonly string[];
  /** It uses the facts of a profile, so its findings are worth taking one for. */
  readsProfiles?: boolean;
}

/** A rule's words with the subject's numbers filled in. All of it is plain text, and may hold users' text. */
export interface Diagnosis {
  confidence: Confidence;
  /** Why it happens, such as `data-loader`, where the evidence shows that. Read it with `causeOf`. */
  cause?: string;
  /** Follows the subject's name: "is waiting on storage". */
  headline: string;
  evidence: string[];
  /** The best fix comes first. `also` is a second part, whose lines go elsewhere and so need a block of their own. */
  fixes: { says: string; paste?: string; also?: { says: string; paste: string } }[];
  /** What the owner gains by the fix. */
  gain?: string;
  link?: string;
  /** GPU-hours that the fix would bring back in each hour of running. */
  recoverableGpus: number;
  /** For how many seconds it has been so, where the rule can tell. */
  lastedFor?: number;
  /** The id of the profile that the rule had before it. */
  profile?: string;
  /** The facts behind the verdict, by name. */
  facts: Record<string, FactValue>;
}

/** A diagnosis has no cause if the evidence shows none, or if it was stored before diagnoses had causes. */
export const causeOf = ({ cause }: Pick<Diagnosis, 'cause'>): string => cause ?? 'unknown';

export type Verdict =
  | { rule: RuleInfo; state: 'holds'; diagnose(): Diagnosis }
  /** `withdrawnBecause` closes an open finding at once, and is the sentence that its readers get. */
  | { rule: RuleInfo; state: 'false' | 'unknown'; withdrawnBecause?: string };

export const RULE_IS_OFF = 'Its rule was switched off, so this is no longer checked and may still be so.';

/** Why a rule holds, or why not. */
export interface Explanation {
  rule: string;
  state: Verdict['state'];
  /** One line: the check that decided, the signals that were missing, or what held the rule back. */
  summary: string;
  /** What gave the verdict. It is absent if the rule is switched off or cannot be judged. */
  decidedBy?: 'check' | 'veto';
  /** If no check can be decided, the unknown facts of the check that lacks the fewest. */
  missingFacts?: string[];
  conditions: { fact: string; value: string; isUnknown: boolean; test: string; holds: boolean }[];
}

export interface RecentDiagnoses {
  /** The diagnosis of an open finding, if its figures need not be brought up to date yet. */
  recentDiagnosis?(rule: string): Diagnosis | undefined;
}

/** The loaded rules, with a site's overrides. Calls may overlap, since runs of json-rules-engine are queued. */
export interface Evaluator {
  /** As their files have them. A verdict's `rule` has the overrides that apply to its subject. */
  readonly rules: readonly RuleInfo[];
  /**
   * One verdict for each rule of the subject's scope, in order of rank. A rule switched off for it is false. If it
   * `skims`, which is far quicker, it may leave out the rules that do not hold and are not among `subject.openRules`
   * or `inFull`.
   */
  judge(
    subject: Subject & RecentDiagnoses,
    skims?: boolean,
    inFull?: ReadonlySet<string>,
  ): Verdict[] | Promise<Verdict[]>;
  explain(subject: Subject): Promise<Explanation[]>;
}
