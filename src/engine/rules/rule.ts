import type { Facts, FactValue } from '../facts/fact.js';
import { type EngineRun, known, type Operand, operandNamed, Predicate, valueFor } from './predicate.js';
import type { Fix, Override, RuleFile } from './schema/rule.js';
import { Screen } from './screen.js';
import { type Confidence, causeOf, type Diagnosis, type RuleInfo, type Verdict } from './verdict.js';
import { type Catalogue, Vocabulary } from './vocabulary.js';
import { Wording } from './wording.js';

const MOST_FIXES = 3;
const USUAL_RECOVERABLE = 'waste.gpus';

export interface Veto {
  kind: 'veto';
  when: Predicate;
  says: Wording;
  withdraws: boolean;
}

export interface Check {
  kind: 'check';
  when: Predicate;
  says: Wording;
  headline: Wording | undefined;
  confidence: Confidence;
  cause: string | undefined;
}

/** A cause that the rule names when the evidence for it holds. */
export interface NamedCause {
  cause: string;
  when: Predicate;
  says: Wording | undefined;
  headline: Wording | undefined;
  confidence: Confidence | undefined;
}

/** A note or a fix. */
interface NoteOrFix {
  causes: readonly string[] | undefined;
  when: Predicate | undefined;
  says: Wording;
  paste: Wording | undefined;
  also: { says: Wording; paste: Wording } | undefined;
  group: string | undefined;
  /** All of its wordings above. */
  wordings: Wording[];
}

/** The veto or check that settled a rule, and whether the rule holds by it. */
export interface Decision {
  by: Veto | Check;
  holds: boolean;
}

const isWorded = ({ says, headline }: Check | NamedCause, facts: Facts): boolean =>
  (says?.isKnown(facts) ?? true) && (headline?.isKnown(facts) ?? true);

function applies({ causes, when, wordings }: NoteOrFix, cause: string, facts: Facts, pending: EngineRun[]): boolean {
  if (causes && !causes.includes(cause)) return false;
  if (when && !when.isTrue(facts, pending)) return false;
  for (const wording of wordings) if (!wording.isKnown(facts)) return false;
  return true;
}

function filled({ says, paste, also }: NoteOrFix, facts: Facts): Diagnosis['fixes'][number] {
  const fix: Diagnosis['fixes'][number] = { says: says.fill(facts) };
  if (paste) fix.paste = paste.fill(facts);
  if (also) fix.also = { says: also.says.fill(facts), paste: also.paste.fill(facts) };
  return fix;
}

function valuesIn(parts: readonly (Predicate | Wording | undefined)[], facts: Facts): Diagnosis['facts'] {
  const values: Diagnosis['facts'] = {};
  for (const part of parts)
    if (part) for (const name of part.factNames) values[name] ??= known(facts, name) as FactValue;
  return values;
}

/** Whether any of its conditions names a fact of a profile. */
export const readsProfiles = (file: RuleFile): boolean => JSON.stringify(file).includes('"fact":"profile.');

export function infoOf(file: RuleFile): RuleInfo {
  const { id, title, scope, audience, severity, window, clearAfter, rank, hides } = file;
  return { id, title, scope, audience, severity, window, clearAfter, rank, hides, readsProfiles: readsProfiles(file) };
}

export interface RuleOptions {
  /** Its diagnoses have no fixes and no gain, which are most of their cost. */
  withoutFixes?: boolean;
}

/** A rule with one set of overrides applied. */
export class Rule {
  readonly info: RuleInfo;
  /** Nearly every verdict is one of these two, so they are made once and reused. */
  readonly isFalse: Verdict;
  readonly isUnknown: Verdict;
  readonly enabled: boolean;
  readonly vocabulary: Vocabulary;
  readonly checks: readonly Check[];
  readonly causes: readonly NamedCause[];
  readonly fixes: readonly NoteOrFix[];
  readonly clearsWhen: Predicate | undefined;
  readonly readsProfiles: boolean;
  readonly screen: Screen;
  private readonly overruling: readonly Check[];
  private readonly vetoes: readonly Veto[];
  private readonly notes: readonly NoteOrFix[];
  private readonly gain: Wording | undefined;
  private readonly link: string | undefined;
  private readonly recoverable: Operand & { times: number };
  private readonly lastedFor: Operand | undefined;
  /** A site's own wording, used where its facts are known. It takes no part in deciding, so it changes no verdict. */
  private readonly siteHeadline: Wording | undefined;
  private readonly siteEvidence: Wording | undefined;

  /** `overrides` go from the least specific to the most. */
  constructor(
    file: RuleFile,
    catalogue: Catalogue,
    overrides: readonly Override[],
    { withoutFixes }: RuleOptions = {},
  ) {
    const site = <Key extends keyof Override>(key: Key): Override[Key] | undefined =>
      overrides.findLast((override) => override[key] !== undefined)?.[key];
    const vocabulary = new Vocabulary(file, catalogue, Object.assign({}, ...overrides.map(({ params }) => params)));
    const worded = (text?: string): Wording | undefined => (text ? new Wording(text, vocabulary) : undefined);
    const remark = (fix: Fix): NoteOrFix => {
      const says = new Wording(fix.says, vocabulary);
      const paste = fix.paste ? Wording.toPaste(fix.paste, vocabulary) : undefined;
      const also = fix.also && {
        says: new Wording(fix.also.says, vocabulary),
        paste: Wording.toPaste(fix.also.paste, vocabulary),
      };
      const wordings = [says, paste, also?.says, also?.paste].filter((wording) => wording !== undefined);
      const when = fix.when && new Predicate(fix.when, vocabulary);
      return { causes: fix.for, when, says, paste, also, group: fix.group, wordings };
    };

    const [window = file.window, severity = file.severity] = [site('window'), site('severity')];
    this.info = { ...infoOf(file), window, severity, grace: site('grace') };
    this.isFalse = { rule: this.info, state: 'false' };
    this.isUnknown = { rule: this.info, state: 'unknown' };
    this.enabled = site('enabled') ?? file.enabled;
    this.vocabulary = vocabulary;
    this.readsProfiles = readsProfiles(file);
    this.clearsWhen = file.clears && new Predicate(file.clears.when, vocabulary);
    this.vetoes = file.unless.map(({ when, because, withdraws = false }) => ({
      kind: 'veto',
      withdraws,
      when: new Predicate(when, vocabulary),
      says: new Wording(because, vocabulary),
    }));
    const check = ({ when, says, headline, confidence, cause }: RuleFile['checks'][number]): Check => ({
      kind: 'check',
      when: new Predicate(when, vocabulary),
      says: new Wording(says, vocabulary),
      headline: worded(headline ?? file.headline),
      confidence,
      cause,
    });
    this.causes = file.causes.map(({ cause, when, says, headline, confidence }) => ({
      cause,
      when: new Predicate(when, vocabulary),
      says: worded(says),
      headline: worded(headline),
      confidence,
    }));
    this.overruling = file.checks.filter(({ overrules }) => overrules).map(check);
    this.checks = file.checks.filter(({ overrules }) => !overrules).map(check);
    const conditionsOf = (list: readonly (Check | Veto)[]): Predicate[] => list.map(({ when }) => when);
    this.screen = new Screen(conditionsOf(this.overruling), conditionsOf(this.vetoes), conditionsOf(this.checks));
    this.notes = overrides.reduce((own, { notes = own, addNotes }) => [...notes, ...addNotes], file.notes).map(remark);
    const fixes = overrides.reduce((own, { fixes = own, addFixes }) => [...addFixes, ...fixes], file.fixes);
    this.fixes = withoutFixes ? [] : fixes.map(remark);
    this.gain = withoutFixes ? undefined : worded(site('gain') ?? file.gain);
    this.link = site('link') ?? file.link;
    this.lastedFor = file.lastedFor === undefined ? undefined : operandNamed(file.lastedFor, vocabulary);
    this.siteHeadline = worded(site('headline'));
    this.siteEvidence = worded(site('says'));

    const { recoverable = { fact: USUAL_RECOVERABLE, times: file.scope === 'job' ? 1 : 0 } } = file;
    const { fact, times } = typeof recoverable === 'string' ? { fact: recoverable, times: 1 } : recoverable;
    this.recoverable = { ...operandNamed(fact, vocabulary), times };
  }

  /** Undefined when no check has all its facts. */
  decide(facts: Facts, pending: EngineRun[]): Decision | undefined {
    for (const check of this.overruling)
      if (check.when.isTrue(facts, pending) && isWorded(check, facts)) return { by: check, holds: true };
    for (const veto of this.vetoes) if (veto.when.isTrue(facts, pending)) return { by: veto, holds: false };
    for (const check of this.checks) {
      const holds = check.when.holds(facts, pending);
      if (holds === undefined || !isWorded(check, facts)) continue;
      return { by: check, holds };
    }
    return undefined;
  }

  /**
   * Picks the cause, notes and fixes now, since that may need the engine. The returned function fills in their text.
   * It returns `recent` instead, if only the figures could differ from that.
   */
  diagnoser(check: Check, facts: Facts, pending: EngineRun[], recent?: Diagnosis): () => Diagnosis {
    const named = this.causes.find((each) => each.when.isTrue(facts, pending) && isWorded(each, facts));
    const cause = causeOf(named ?? check);
    if (recent?.cause === cause && this.saysTheSame(recent, check, named, facts)) return () => recent;
    const notes = this.notes.filter((note) => applies(note, cause, facts, pending));
    const fixes: NoteOrFix[] = [];
    for (const fix of this.fixes) {
      if (fixes.length === MOST_FIXES) break;
      if (fix.group !== undefined && fixes.some(({ group }) => group === fix.group)) continue;
      if (applies(fix, cause, facts, pending)) fixes.push(fix);
    }
    return () => this.diagnose(check, named, notes, fixes, facts);
  }

  private headlineFor(check: Check, named: NamedCause | undefined, facts: Facts): Wording | undefined {
    return (this.siteHeadline?.isKnown(facts) ? this.siteHeadline : undefined) ?? named?.headline ?? check.headline;
  }

  private saysTheSame(recent: Diagnosis, check: Check, named: NamedCause | undefined, facts: Facts): boolean {
    return (
      recent.confidence === (named?.confidence ?? check.confidence) &&
      recent.profile === (this.readsProfiles ? facts.get('profile.id') : undefined) &&
      recent.headline === (this.headlineFor(check, named, facts)?.fill(facts) ?? this.vocabulary.rule.title)
    );
  }

  private diagnose(
    check: Check,
    named: NamedCause | undefined,
    notes: NoteOrFix[],
    fixes: NoteOrFix[],
    facts: Facts,
  ): Diagnosis {
    const ifKnown = (wording?: Wording): Wording | undefined => (wording?.isKnown(facts) ? wording : undefined);
    const headline = this.headlineFor(check, named, facts);
    const evidence = [ifKnown(this.siteEvidence) ?? check.says];
    if (named?.says) evidence.push(named.says);
    for (const { says } of notes) evidence.push(says);
    const gain = ifKnown(this.gain);
    const { times } = this.recoverable;
    const lastedFor = this.lastedFor && valueFor(this.lastedFor, facts);
    const profile = this.readsProfiles && facts.get('profile.id');

    const used = [check.when, named?.when, headline, ...evidence, gain];
    for (const { when, wordings } of fixes) used.push(when, ...wordings);
    // This runs each minute for every open finding, and spreading its optional fields is slow.
    const diagnosis: Diagnosis = {
      confidence: named?.confidence ?? check.confidence,
      cause: causeOf(named ?? check),
      headline: headline?.fill(facts) ?? this.vocabulary.rule.title,
      evidence: evidence.map((wording) => wording.fill(facts)),
      fixes: fixes.map((fix) => filled(fix, facts)),
      recoverableGpus: times && Math.max(0, times * Number(valueFor(this.recoverable, facts) ?? 0)),
      facts: valuesIn(used, facts),
    };
    if (gain) diagnosis.gain = gain.fill(facts);
    if (this.link) diagnosis.link = this.link;
    if (typeof lastedFor === 'number') diagnosis.lastedFor = lastedFor;
    if (typeof profile === 'string') diagnosis.profile = profile;
    return diagnosis;
  }
}
