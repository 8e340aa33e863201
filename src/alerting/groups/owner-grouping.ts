import type { Finding, FindingChange, FindingOutcome } from '../../engine/findings/finding.js';
import { briefOf } from '../../engine/jobs/identity.js';
import { wastedHours } from '../../engine/usage/totals.js';
import type { JobSummary } from '../../engine/views.js';
import { MINUTE, WEEK } from '../../util/time.js';
import { idOf } from '../ids.js';
import type { Leader } from '../leader.js';
import type { CachedTable } from '../outbox/transaction.js';
import { isExempt } from '../policy/decide.js';
import type { ChangedJobs } from './changed-jobs.js';
import { departures, isUrgent, type Lead, type OwnerGroup, suppressionOf } from './group.js';
import { MultiMap } from './multi-map.js';

/** Tasks of one array or sweep whose urgent findings open within this time have one cause, and share a message. */
const TOGETHER_WITHIN = 10 * MINUTE;

/** A job in a group, with the findings that its owner may hear of, the leading one first. */
export interface Member {
  job: JobSummary;
  findings: Finding[];
}

export const isForOwner = ({ scope, audience }: Finding): boolean => scope === 'job' && audience !== 'oncall';

export function leadOf(job: JobSummary, finding: Finding): Lead {
  const { model, part, gpus, handle, scheduler, wastingGpus } = job;
  return {
    job: briefOf(job),
    finding,
    model,
    part,
    gpus,
    releasedBy: handle && scheduler,
    wastingAtFirst: wastingGpus,
  };
}

/** Whether the owner heard of the group so recently that the same cause must not bring a new message. */
export function wasSentThisWeek({ outbox }: Leader, { message }: OwnerGroup, now: number): boolean {
  const entry = outbox.get(message?.key);
  return entry?.posted ? now - entry.posted.at < WEEK : entry?.intentAt !== undefined;
}

/** Sorts the findings for owners into alert groups. A job is in at most one, chosen by its leading finding. */
export class OwnerGrouping {
  private readonly findingsOfJob = new MultiMap<string, Finding>();
  private readonly jobsOfGroup = new MultiMap<string, string>();

  constructor(
    private readonly leader: Leader,
    private readonly memberships: CachedTable<string>,
  ) {
    for (const [jobKey, groupId] of memberships.rows) this.jobsOfGroup.add(groupId, jobKey);
  }

  members({ id }: OwnerGroup): Member[] {
    return [...this.jobsOfGroup.get(id)].flatMap((key) => {
      const job = this.leader.core.jobSummary(key);
      const findings = job ? this.findingsToTell(job) : [];
      return job && findings.length > 0 ? { job, findings } : [];
    });
  }

  /** The workloads in which these changes may reopen a resolved group. */
  workloadsAffectedBy(changes: readonly FindingChange[], jobs: ChangedJobs): Set<string> {
    const workloads = new Set<string>();
    for (const { kind, finding } of changes) {
      if (!isForOwner(finding)) continue;
      const lead = this.groupOf(finding.subject)?.lead;
      const shown = [finding, ...this.findingsOfJob.get(finding.subject)].filter(({ hiddenBy }) => !hiddenBy);
      const staysInGroup = !finding.hiddenBy && shown.every(({ rule }) => rule === lead?.finding.rule);
      if (kind === 'updated' && staysInGroup) continue;
      const workload = (lead?.job ?? jobs.get(finding.subject))?.workload;
      if (workload !== undefined) workloads.add(workload);
    }
    return workloads;
  }

  /** A new leader groups the open findings again, because the exemptions may have changed since they were stored. */
  restore(open: readonly FindingChange[], jobs: ChangedJobs, now: number): void {
    this.apply(open, jobs, now);
    for (const key of [...this.memberships.rows.keys()])
      if (this.findingsOfJob.get(key).size === 0) this.leave(key, this.leader.core.jobSummary(key), 'ended', now);
  }

  /** Returns the groups that changed. */
  apply(changes: readonly FindingChange[], jobs: ChangedJobs, now: number): Set<OwnerGroup> {
    // For each job that changed, the leading one of its findings that have just closed.
    const closedOfJob = new Map<string, { closed?: Finding; forNextRun?: Finding }>();
    for (const { kind, finding } of changes) {
      if (!isForOwner(finding)) continue;
      const { subject, key, closed, hiddenBy, openedAt, rank } = finding;
      const leading = closedOfJob.get(subject) ?? {};
      closedOfJob.set(subject, leading);
      for (const old of this.findingsOfJob.get(subject)) if (old.key === key) this.findingsOfJob.delete(subject, old);
      if (kind !== 'closed' && !closed) this.findingsOfJob.add(subject, finding);
      else if (hiddenBy === undefined) {
        // Advice for the next run opens and closes in the evaluation in which the job ends.
        const role = closed && openedAt >= closed.at && finding.severity === 'advice' ? 'forNextRun' : 'closed';
        if (rank < (leading[role]?.rank ?? Infinity)) leading[role] = finding;
      }
    }
    const changed = [...closedOfJob].flatMap(([key, { closed, forNextRun }]) => {
      const job = jobs.get(key);
      const [finding] = job ? this.findingsToTell(job) : [];
      if (job && finding) return [this.groupOf(key), this.place(job, finding, now, closed)];
      const left = this.leave(key, job, closed?.closed?.outcome ?? 'withdrawn', now, closed?.closed?.because);
      return job && forNextRun && !this.isExempt(job, forNextRun) ? [left, this.advise(job, forNextRun, now)] : [left];
    });
    return new Set(changed.filter((group) => group !== undefined));
  }

  private groupOf(jobKey: string): OwnerGroup | undefined {
    return this.leader.groups.forOwner(this.memberships.get(jobKey));
  }

  private isExempt(job: JobSummary, { rule }: Finding): boolean {
    const { config, mode, clock } = this.leader;
    return isExempt({ config, mode, now: clock.now(), receiver: 'owner', job, rule });
  }

  private findingsToTell(job: JobSummary): Finding[] {
    return [...this.findingsOfJob.get(job.key)]
      .filter((finding) => finding.hiddenBy === undefined && !this.isExempt(job, finding))
      .sort((a, b) => Number(isUrgent(b)) - Number(isUrgent(a)) || a.rank - b.rank);
  }

  private place(job: JobSummary, finding: Finding, now: number, closed?: Finding): OwnerGroup {
    const former = this.groupOf(job.key);
    // A job that is alone in its group keeps its message when its cause changes. One of several moves to another group,
    // and so does any job whose old or new cause is urgent.
    const old = former?.lead.finding;
    const hasChanged = former && old && old.rule !== finding.rule;
    const moves = hasChanged && (this.jobsOfGroup.get(former.id).size > 1 || isUrgent(old) || isUrgent(finding));
    if (moves)
      this.leave(
        job.key,
        job,
        (isUrgent(old) && closed?.rule === old.rule && closed.closed?.outcome) || 'withdrawn',
        now,
      );
    const group = former && !moves ? former : this.join(job, finding, now);
    const { lead, history } = group;
    this.leader.groups.update(group, {
      lead: lead.job.key === job.key ? { ...lead, finding } : lead,
      history: { ...history, rules: [...new Set([...history.rules, finding.rule])] },
    });
    return group;
  }

  /** The group whose message already tells of this finding, if there is one. */
  private findGroup(job: JobSummary, finding: Finding, now: number): OwnerGroup | undefined {
    const { groups, core } = this.leader;
    const siblings = groups.by('workload', job.workload);
    const open = siblings.filter(({ resolution, lead }) => !resolution && lead.finding.rule === finding.rule);
    const beganWithIt = ({ lead, openedAt }: OwnerGroup): boolean =>
      now - openedAt <= TOGETHER_WITHIN && core.jobSummary(lead.job.key)?.sweep === job.sweep;
    if (isUrgent(finding)) return job.sweep === undefined ? undefined : open.find(beganWithIt);
    const mayReopen = (group: OwnerGroup): boolean =>
      !isUrgent(group.lead.finding) &&
      group.history.rules.includes(finding.rule) &&
      (group.forNextRun || wasSentThisWeek(this.leader, group, now));
    return open[0] ?? siblings.find((other) => other.resolution && mayReopen(other));
  }

  private join(job: JobSummary, finding: Finding, now: number): OwnerGroup {
    const { groups } = this.leader;
    const opening = { lead: leadOf(job, finding), openedAt: now };
    const group =
      this.findGroup(job, finding, now) ??
      groups.add<OwnerGroup>({
        receiver: 'owner',
        ...{ id: idOf(job.key, finding.rule, now), state: { name: 'pending' }, ...opening },
        history: { rules: [], runs: 1, wastedHours: 0 },
      });
    const history = { ...group.history };
    if (group.lead.job.key !== job.key) history.runs++;
    // The hours of a run that comes back were added when it left, and would now be counted twice.
    else if (group.resolution) history.wastedHours = Math.max(0, history.wastedHours - wastedHours(job.totals));
    const reopening = group.resolution && { ...opening, resolution: undefined, forNextRun: undefined };
    groups.update(group, { history, ...reopening });
    this.memberships.set(job.key, group.id);
    this.jobsOfGroup.add(group.id, job.key);
    return group;
  }

  private leave(
    jobKey: string,
    job: JobSummary | undefined,
    outcome: FindingOutcome,
    now: number,
    because?: string,
  ): OwnerGroup | undefined {
    const { groups, transaction } = this.leader;
    const group = this.groupOf(jobKey);
    this.memberships.delete(jobKey);
    if (!group) return undefined;
    const { id: groupId, lead, history } = group;
    this.jobsOfGroup.delete(groupId, jobKey);
    const departure = { groupId, rule: lead.finding.rule, at: now, outcome, suppression: suppressionOf(group) };
    transaction.add(departures.put(jobKey, departure));
    const [before, after] = [lead.wastingAtFirst, job?.wastingGpus];
    const isMeasured = outcome === 'fixed' && lead.job.key === jobKey && before !== undefined && after !== undefined;
    const resolution = { at: now, outcome, because, wasting: isMeasured ? { before, after } : undefined };
    groups.update(group, {
      history: { ...history, wastedHours: history.wastedHours + (job ? wastedHours(job.totals) : 0) },
      resolution: this.jobsOfGroup.get(groupId).size === 0 ? resolution : undefined,
    });
    return group;
  }

  /** Makes a group of advice that was found as a job ended. It is resolved from the start, and is sent all the same. */
  private advise(job: JobSummary, finding: Finding, now: number): OwnerGroup {
    const group = this.place(job, finding, now);
    this.leave(job.key, job, finding.closed?.outcome ?? 'ended', now);
    if (group.resolution) this.leader.groups.update(group, { forNextRun: true });
    return group;
  }
}
