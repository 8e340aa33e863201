import { copyWith } from '../../util/objects.js';
import { MINUTE } from '../../util/time.js';
import type { Scope } from '../facts/fact.js';
import { causeOf, type Diagnosis, RULE_IS_OFF, type RuleInfo, type Verdict } from '../rules/verdict.js';
import { type Finding, type FindingChange, type FindingOutcome, findingKey } from './finding.js';

/** A finding's numbers are stored anew this often, though nothing else about it has changed. */
const REFRESH_EVERY = 5 * MINUTE;
const CAUSE_CHANGES_AFTER = 10 * MINUTE;
/** After a restart every refresh is due at once. To spread them, a tick makes this share of them, or this many. */
const REFRESHED_AT_ONCE = { share: 0.25, least: 200 };

export type About = Pick<Finding, 'scope' | 'cluster' | 'subject' | 'subjectName' | 'node'>;

export interface Judgement {
  verdicts: readonly Verdict[];
  now: number;
  /** Where the rules' windows end. */
  windowEnd: number;
}

const NONE: readonly Finding[] = [];

const byRank = (a: Finding, b: Finding): number => a.rank - b.rank || a.rule.localeCompare(b.rule);

function opened(about: About, rule: RuleInfo, diagnosis: Diagnosis, { now, windowEnd }: Judgement): Finding {
  const { id, title, audience, severity, rank, window } = rule;
  // A job's durations are counted in whole minutes of readings, and those of the other scopes by the clock.
  const countedTo = about.scope === 'job' ? windowEnd : now;
  const since = diagnosis.lastedFor === undefined ? windowEnd - window : countedTo - diagnosis.lastedFor;
  const times = { since, openedAt: now, heldUntil: windowEnd };
  return {
    key: findingKey(id, about.scope, about.subject),
    ...about,
    rule: id,
    title,
    audience,
    severity,
    rank,
    diagnosis,
    ...times,
  };
}

/** A plain copy is several times quicker than one that leaves fields out, and most findings have neither. */
function withoutDoubts(finding: Finding): Finding {
  if (finding.falseSince === undefined && finding.otherCauseSince === undefined) return copyWith(finding, {});
  const { falseSince: _, otherCauseSince: _other, ...holding } = finding;
  return holding;
}

/** A named cause gives way only to a new profile or to evidence that lasts, so that a job near a threshold keeps its headline. */
function renewed(finding: Finding, diagnosis: Diagnosis, { now, windowEnd }: Judgement): Finding {
  const { otherCauseSince = now } = finding;
  const named = causeOf(finding.diagnosis);
  const hasNewProfile = diagnosis.profile !== undefined && diagnosis.profile !== finding.diagnosis.profile;
  const isContested = named !== 'unknown' && named !== causeOf(diagnosis) && !hasNewProfile;
  const keepsCause = isContested && now - otherCauseSince < CAUSE_CHANGES_AFTER;
  const holding = withoutDoubts(finding);
  if (keepsCause) holding.otherCauseSince = otherCauseSince;
  else holding.diagnosis = diagnosis;
  holding.heldAt = now;
  holding.heldUntil = windowEnd;
  return holding;
}

function advance(finding: Finding, verdict: Verdict, judgement: Judgement): Finding {
  if (verdict.state === 'unknown') return finding;
  // An override that was loaded since the finding opened may have changed its severity.
  if (verdict.state === 'holds')
    return Object.assign(renewed(finding, verdict.diagnose(), judgement), { severity: verdict.rule.severity });
  const { now } = judgement;
  const falseSince = finding.falseSince ?? now;
  const because = verdict.withdrawnBecause;
  if (because) return copyWith(finding, { closed: { at: now, outcome: 'withdrawn', because } });
  const closed = now - falseSince >= verdict.rule.clearAfter && { closed: { at: now, outcome: 'fixed' as const } };
  return copyWith(finding, { falseSince, ...closed });
}

/** Hides symptoms until their cause closes. A symptom that no longer holds then closes too, and is never sent. */
function withRootCauses(findings: readonly Finding[], { verdicts }: Judgement): Finding[] {
  const verdictOf = (finding: Finding): Verdict | undefined => verdicts.find(({ rule }) => rule.id === finding.rule);
  return findings.map((finding) => {
    const cause = findings.find((other) => !other.closed && verdictOf(other)?.rule.hides.includes(finding.rule));
    if (cause) return cause.rule === finding.hiddenBy ? finding : copyWith(finding, { hiddenBy: cause.rule });
    if (finding.hiddenBy === undefined || finding.closed) return finding;
    const closed = findings.find(({ rule }) => rule === finding.hiddenBy)?.closed;
    if (closed && verdictOf(finding)?.state !== 'holds') return copyWith(finding, { closed });
    const { hiddenBy: _, ...shown } = finding;
    return shown;
  });
}

function differs(before: Finding, after: Finding): boolean {
  return (
    before.hiddenBy !== after.hiddenBy ||
    before.severity !== after.severity ||
    before.falseSince !== after.falseSince ||
    before.diagnosis.profile !== after.diagnosis.profile ||
    before.diagnosis.cause !== after.diagnosis.cause ||
    before.diagnosis.confidence !== after.diagnosis.confidence ||
    before.diagnosis.headline !== after.diagnosis.headline
  );
}

/** The open findings. A finding is never changed in place, so one that was handed out stays as it was. */
export class Findings {
  private readonly open: Record<Scope, Map<string, Finding[]>> = {
    job: new Map(),
    device: new Map(),
    node: new Map(),
    cluster: new Map(),
  };
  private readonly storedAt = new Map<string, number>();
  private refreshed = { at: 0, count: 0 };

  constructor(private readonly options = { spreadsRefreshes: true }) {}

  /** A subject's open findings in order of rank. */
  of(scope: Scope, subject: string): readonly Finding[] {
    return this.open[scope].get(subject) ?? NONE;
  }

  all(): Finding[] {
    const all: Finding[] = [];
    for (const subjects of Object.values(this.open)) for (const own of subjects.values()) all.push(...own);
    return all;
  }

  /** The finding's diagnosis, unless its figures are due to be stored anew. */
  recentDiagnosis(finding: Finding | undefined, now: number): Diagnosis | undefined {
    if (!finding || finding.falseSince !== undefined) return undefined;
    return now - (this.storedAt.get(finding.key) ?? 0) < REFRESH_EVERY ? finding.diagnosis : undefined;
  }

  restore(findings: Iterable<Finding>): void {
    for (const finding of findings) {
      const others = this.of(finding.scope, finding.subject).filter(({ key }) => key !== finding.key);
      this.keep(finding.scope, finding.subject, [...others, finding]);
    }
  }

  /** Opens, updates and clears one subject's findings. A finding without a verdict has lost its rule. */
  review(scope: Scope, subject: string, about: () => About, judgement: Judgement): FindingChange[] {
    const { verdicts, now } = judgement;
    const before = this.of(scope, subject);
    if (before.length === 0 && !verdicts.some(({ state }) => state === 'holds')) return [];

    const earlier = (rule: string): Finding | undefined => before.find((finding) => finding.rule === rule);
    const judged: Finding[] = [];
    for (const verdict of verdicts) {
      const finding = earlier(verdict.rule.id);
      if (finding) judged.push(advance(finding, verdict, judgement));
      else if (verdict.state === 'holds') judged.push(opened(about(), verdict.rule, verdict.diagnose(), judgement));
    }
    for (const finding of before) {
      if (!judged.some(({ key }) => key === finding.key))
        judged.push(copyWith(finding, { closed: { at: now, outcome: 'withdrawn', because: RULE_IS_OFF } }));
    }
    const after = withRootCauses(judged, judgement);
    const stillOpen = after.filter(({ closed }) => !closed);
    this.keep(scope, subject, stillOpen);
    const changes: FindingChange[] = [];
    for (const finding of after) changes.push(...this.changeOf(earlier(finding.rule), finding, now));
    return changes;
  }

  close(scope: Scope, subject: string, outcome: FindingOutcome, now: number): FindingChange[] {
    const before = this.of(scope, subject);
    this.keep(scope, subject, []);
    return before.flatMap((finding) =>
      this.changeOf(finding, copyWith(finding, { closed: { at: now, outcome } }), now),
    );
  }

  /** Closes the findings of subjects that no longer exist. */
  closeAllBut(scope: Scope, exists: (subject: string) => boolean, now: number): FindingChange[] {
    const gone = [...this.open[scope].keys()].filter((subject) => !exists(subject));
    return gone.flatMap((subject) => this.close(scope, subject, 'ended', now));
  }

  private keep(scope: Scope, subject: string, findings: Finding[]): void {
    if (findings.length > 0) this.open[scope].set(subject, findings.sort(byRank));
    else this.open[scope].delete(subject);
  }

  private changeOf(before: Finding | undefined, finding: Finding, now: number): FindingChange[] {
    if (finding.closed) {
      this.storedAt.delete(finding.key);
      return [{ kind: 'closed', finding }];
    }
    const isDue =
      before?.diagnosis !== finding.diagnosis && now - (this.storedAt.get(finding.key) ?? 0) >= REFRESH_EVERY;
    const isRefresh = before && !differs(before, finding);
    if (isRefresh && !(isDue && this.mayRefresh(now))) return [];
    // A recent diagnosis that was kept is no younger for being stored again.
    const wasKept = before?.diagnosis === finding.diagnosis && finding.heldAt === now && !finding.otherCauseSince;
    if (!wasKept) this.storedAt.set(finding.key, now);
    return [isRefresh ? { kind: 'updated', finding, isRefresh } : { kind: before ? 'updated' : 'opened', finding }];
  }

  private mayRefresh(now: number): boolean {
    if (!this.options.spreadsRefreshes) return true;
    if (this.refreshed.at !== now) this.refreshed = { at: now, count: 0 };
    const { share, least } = REFRESHED_AT_ONCE;
    return this.refreshed.count++ < Math.max(least, share * this.storedAt.size);
  }
}
