import PQueue from 'p-queue';
import { describeError } from '../../util/errors.js';
import { copyWith } from '../../util/objects.js';
import { groupBy } from '../../util/statistics.js';
import { DAY, MINUTE } from '../../util/time.js';
import { nextFreeTurn } from '../../util/turns.js';
import { WarnOnChange } from '../context.js';
import { evidence, recordDelivery } from '../feedback/feedback.js';
import { type Figures, figuresOf } from '../groups/figures.js';
import { isUrgent, type OwnerGroup, topicOf } from '../groups/group.js';
import type { OncallGrouping } from '../groups/oncall-grouping.js';
import { type OwnerGrouping, wasSentThisWeek } from '../groups/owner-grouping.js';
import type { Leader } from '../leader.js';
import type { ChronicHours } from '../leads/chronic-hours.js';
import { type Candidate, type Decision, decide, type Recipient, type Suppression } from '../policy/decide.js';
import type { Profiler } from '../profiling/profiler.js';
import type { IdleReclaimer } from '../reclaim/idle-reclaimer.js';
import { activeSnoozes } from '../silences/snoozes.js';
import { escalate } from './escalation.js';
import { postedAtOf, withdrawUnsent } from './messages.js';
import { tellOncall, type UnreachedOwners } from './notes.js';
import { closeForFormerOwner, remindOwner, showToOwner } from './owner-content.js';
import { findRecipient, sentToday } from './recipients.js';

/** A group that nothing has changed is decided again this often. */
const DECIDE_EVERY = 5 * MINUTE;

/** The parts of a candidate that come from the store or from Slack, and so must be awaited. */
type Lookups = Pick<Candidate, 'snooze' | 'recipient' | 'unreachable'>;

const accountOf = ({ lead }: OwnerGroup): string => lead.job.user ?? '';

export interface OwnerStages {
  grouping: OwnerGrouping;
  oncall: OncallGrouping;
  unreached: UnreachedOwners;
  reclaimer: IdleReclaimer;
  chronicHours: ChronicHours;
  profiler: Profiler;
  onDecision?(group: OwnerGroup, decision: Decision): void;
  /** For a backtest: time alone brings no edit, reminder or escalation, and no digest, summary or statement is sent. */
  onlyFirstMessages?: boolean;
}

/** For each owner's alert group that is due: gathers what `decide` needs, asks it, and carries out its answer. */
export class OwnerDispatcher {
  /** When each group is next decided, by its id. */
  private readonly due = new Map<string, number>();
  /** The accounts being looked up. Each goes by itself, so that a slow lookup delays nobody else. */
  private readonly busy = new Set<string>();
  private readonly starts = new PQueue({ concurrency: 1 });
  private readonly warnings: WarnOnChange;

  constructor(
    private readonly leader: Leader,
    private readonly stages: OwnerStages,
  ) {
    this.warnings = new WarnOnChange(leader.log);
    for (const group of leader.groups.allForOwners()) {
      this.invalidate(group);
      // A message that went to the shadow channel or to the terminal has told no owner.
      if (group.addressee && group.addressee.mode !== leader.mode) this.reset(group);
    }
  }

  /** For a group whose findings, snoozes or owner have changed. Its unsent message waits for the next decision. */
  invalidate(group: OwnerGroup): void {
    withdrawUnsent(this.leader, group);
    if (group.resolution) this.stages.reclaimer.cancel(group);
    this.decideSoon(group.id);
  }

  decideSoon(groupId: string | undefined): void {
    if (groupId !== undefined) this.due.set(groupId, 0);
  }

  isInUse(group: OwnerGroup): boolean {
    return this.due.has(group.id) || this.busy.has(accountOf(group));
  }

  dispatchDue(now: number): void {
    const ready: OwnerGroup[] = [];
    for (const [id, at] of this.due) {
      const group = this.leader.groups.forOwner(id);
      if (at > now || (group && this.busy.has(accountOf(group)))) continue;
      this.due.delete(id);
      if (group) ready.push(group);
    }
    for (const [account, groups] of groupBy(ready, accountOf)) {
      this.busy.add(account);
      this.leader.inBackground(this.dispatch(groups, now).finally(() => this.busy.delete(account)));
    }
  }

  forgetOld(now: number): void {
    for (const group of this.leader.groups.allForOwners()) {
      const isOld = group.resolution && now - group.resolution.at >= DAY;
      if (isOld && !wasSentThisWeek(this.leader, group, now)) this.remove(group);
    }
  }

  /** One account's groups go largest first, so that the daily cap holds back the smallest. */
  private async dispatch(groups: OwnerGroup[], now: number): Promise<void> {
    const { leader } = this;
    // A thousand groups can fall due at once. Starting one account in each turn of the event loop keeps commands quick.
    await this.starts.add(() => nextFreeTurn());
    try {
      const sized = groups.map((group) => this.figuresOf(group)).sort((a, b) => b.recoverableGpus - a.recoverableGpus);
      const lookups = await Promise.all(sized.map((figures) => this.lookUp(figures)));
      for (const [at, { group }] of sized.entries())
        if (leader.groups.get(group.id)) this.decideAndAct(group, lookups[at] ?? {});
    } catch (error) {
      const warning = `cannot look up owners yet: ${describeError(error)}`;
      this.warnings.warn(warning);
      const { config, mode } = leader;
      const decision = decide({ config, mode, now, receiver: 'owner', unreachable: 'lookup-failed' });
      for (const group of groups) {
        if (decision !== 'send' && postedAtOf(leader, group) === undefined) this.suppress(group, decision);
        this.due.set(group.id, now + 1);
        if (now - group.openedAt >= 3 * DECIDE_EVERY)
          tellOncall(leader, 'owner-lookups', `Owners are not being told: ${warning}`);
      }
    }
  }

  private async lookUp(figures: Figures): Promise<Lookups> {
    const { group, now } = figures;
    const [snooze] = await activeSnoozes(this.leader.records, topicOf(group), now);
    // Finding the owner can cost a call to Slack, which is spared when the message would be held back anyway.
    const mayGo = group.message || decide(copyWith(this.candidateOf(figures), { snooze })) === 'send';
    return { snooze, ...(mayGo && (await findRecipient(this.leader, group))) };
  }

  private candidateOf(waste: Figures): Candidate {
    const { lead, resolution, forNextRun } = waste.group;
    const { config, mode } = this.leader;
    const about = { rule: lead.finding.rule, job: waste.job, waste, resolvedAt: resolution?.at, forNextRun };
    return { config, mode, now: waste.now, receiver: 'owner', isUrgent: isUrgent(lead.finding), ...about };
  }

  private decideAndAct(group: OwnerGroup, lookups: Lookups): void {
    const now = this.leader.clock.now();
    const { leader, stages } = this;
    const { snooze, recipient } = lookups;
    const hasNewOwner = !group.resolution && recipient?.contact.id !== group.addressee?.contact.id;
    if (hasNewOwner && postedAtOf(leader, group) !== undefined) {
      closeForFormerOwner(leader, group, now);
      this.reset(group);
    }
    const current = this.figuresOf(group);
    const figures = copyWith(current, { snooze, profile: stages.profiler.requestBehind(current) });
    const postedAt = postedAtOf(leader, group);
    const counted = recipient && postedAt === undefined ? sentToday(leader, recipient.contact, now) : [];
    const others = counted.filter((sent) => sent.group !== group);
    const candidate = copyWith(this.candidateOf(figures), { sentToday: others.map(({ at }) => at), ...lookups });
    // A job is looked into only for a message that would otherwise go.
    const mayProfile = recipient && !group.resolution && decide(candidate) === 'send';
    const profileDueBy = mayProfile ? stages.profiler.profileFor(figures, recipient) : undefined;
    const decision = decide(copyWith(candidate, { profileDueBy }));
    const { reason, until = Infinity } = decision === 'send' ? {} : decision;
    stages.onDecision?.(group, decision);

    if (postedAt !== undefined) {
      if (group.state.name !== 'sent') this.markSent(figures, postedAt);
      showToOwner(leader, figures);
      if (decision === 'send') remindOwner(leader, figures);
      stages.reclaimer.consider(figures, decision);
    } else if (reason === 'resolved') {
      // An attempt whose outcome is unknown may have landed, and must not be left reading as open.
      showToOwner(leader, figures);
      withdrawUnsent(leader, group);
      if (!group.message) this.remove(group);
    } else if (decision !== 'send') {
      this.suppress(group, decision);
      if (reason === 'overDailyCap') this.listIn(group, others.at(-1)?.group);
      if (decision.reason === 'unreachable') stages.unreached.list(group, decision.cause);
    } else if (recipient) this.send(group, figures, recipient);
    // The owner was not looked up because the message was held back, and that has changed since.
    else this.decideSoon(group.id);

    escalate(leader, stages.oncall, figures);
    stages.chronicHours.count(figures, decision);
    const isFinished =
      postedAt === undefined ? group.resolution && reason === 'resolved' : group.resolution || stages.onlyFirstMessages;
    // The very next evaluation may bring the data that confirms a finding.
    const nextAt = reason === 'unconfirmed' && postedAt === undefined ? now + 1 : Math.min(now + DECIDE_EVERY, until);
    if (!isFinished && !this.due.has(group.id)) this.due.set(group.id, nextAt);
  }

  private send(group: OwnerGroup, figures: Figures, { contact, timeZone }: Recipient): void {
    const { leader } = this;
    if (group.addressee?.contact.id !== contact.id) withdrawUnsent(leader, group);
    leader.groups.update(group, { addressee: { contact, timeZone, mode: leader.mode } });
    // Slack is searched for this key after an unknown outcome, so its form must stay the same between releases.
    leader.groups.queue(group, `case:${group.id}:${leader.mode}:${contact.id}`);
    this.listIn(group, undefined);
    showToOwner(leader, figures);
  }

  private suppress(group: OwnerGroup, suppression: Suppression): void {
    withdrawUnsent(this.leader, group);
    this.leader.groups.suppress(group, suppression);
  }

  private markSent({ group, wastedHours, waiting }: Figures, at: number): void {
    const told = { wastedHours, waiting: waiting > 0, severity: group.lead.finding.severity };
    this.leader.groups.markSent(group, { at, replies: 0, reminders: 0, told });
    recordDelivery(this.leader, group, at);
  }

  /** Moves a group into the list at the foot of another's message, or out of it. Both messages are then edited. */
  private listIn(group: OwnerGroup, host: OwnerGroup | undefined): void {
    if (group.listedIn === host?.id) return;
    for (const id of [group.listedIn, host?.id]) this.decideSoon(id);
    this.leader.groups.update(group, { listedIn: host?.id });
  }

  /** The new reader has heard nothing, so warnings to the former one no longer count either. */
  private reset(group: OwnerGroup): void {
    this.stages.reclaimer.cancel(group);
    this.leader.groups.reset(group);
  }

  private remove(group: OwnerGroup): void {
    this.decideSoon(group.listedIn);
    this.leader.groups.remove(group);
    this.leader.transaction.add(evidence.remove(group.id));
  }

  private figuresOf(group: OwnerGroup): Figures {
    return figuresOf(this.leader, group, this.stages.grouping.members(group));
  }
}
