import type { Finding, FindingChange } from '../../engine/findings/finding.js';
import { DAY, HOUR, MINUTE } from '../../util/time.js';
import { routeOf } from '../config.js';
import { idOf } from '../ids.js';
import type { Leader } from '../leader.js';
import type { CachedTable } from '../outbox/transaction.js';
import { isExempt } from '../policy/decide.js';
import type { ChangedJobs } from './changed-jobs.js';
import type { OncallGroup } from './group.js';
import { MultiMap } from './multi-map.js';
import {
  type Alert,
  alertOfFinding,
  escalationKey,
  findingAlertKey,
  type GroupedAlert,
  UNANSWERED,
  whyClosed,
} from './oncall-alerts.js';

/** Nobody reads a thread far up the channel, so an alert joins a group only soon after the others. */
const JOINS = { afterLast: 30 * MINUTE, afterFirst: 4 * HOUR };
/** Unanswered waste is no emergency, and on a large fleet it never stops coming, so its groups stay open for longer. */
const UNANSWERED_JOINS = { afterLast: 8 * HOUR, afterFirst: 8 * HOUR };
/** An alert that comes back this soon is flapping, and returns to its old group. */
const FLAPS_WITHIN = HOUR;

const isForOncall = ({ audience, scope }: Finding): boolean => audience !== 'owner' || scope !== 'job';
export const isSilenced = ({ silence }: OncallGroup, now: number): boolean => (silence?.until ?? 0) > now;

/** Sorts on-call's alerts into alert groups, by their rule and channel. */
export class OncallGrouping {
  /** The groups whose message may be out of date. The dispatcher empties it. */
  readonly changed = new Set<OncallGroup>();
  private readonly alertsOfGroup = new MultiMap<string, string>();

  constructor(
    private readonly leader: Leader,
    private readonly alerts: CachedTable<GroupedAlert>,
  ) {
    for (const { key, groupId } of alerts.rows.values()) this.alertsOfGroup.add(groupId, key);
  }

  members({ id }: OncallGroup): GroupedAlert[] {
    return [...this.alertsOfGroup.get(id)].flatMap((key) => this.alerts.get(key) ?? []);
  }

  isOpen(key: string): boolean {
    const alert = this.alerts.get(key);
    return alert !== undefined && alert.resolvedAt === undefined;
  }

  /** A new leader resolves the alerts whose finding or escalated group has gone, and groups the open findings again. */
  restore(open: readonly FindingChange[], jobs: ChangedJobs, now: number): void {
    const escalations = this.leader.groups.allForOwners().map(({ id }) => escalationKey(id));
    const live = new Set([...open.map(({ finding }) => findingAlertKey(finding)), ...escalations]);
    for (const key of [...this.alerts.rows.keys()]) if (!live.has(key)) this.resolve(key, now);
    this.apply(open, jobs, now);
  }

  apply(changes: readonly FindingChange[], jobs: ChangedJobs, now: number): void {
    const { config, mode } = this.leader;
    for (const { kind, finding } of changes) {
      if (!isForOncall(finding)) continue;
      const job = finding.scope === 'job' ? jobs.get(finding.subject) : undefined;
      const isOpen = kind !== 'closed' && !finding.closed && finding.hiddenBy === undefined;
      if (isOpen && !isExempt({ config, mode, now, receiver: 'oncall', job, rule: finding.rule }))
        this.raise(alertOfFinding(finding, job), now);
      else this.resolve(findingAlertKey(finding), now, whyClosed(finding));
    }
  }

  raise(alert: Alert, now: number): void {
    const known = this.alerts.get(alert.key);
    const former = this.group(known?.groupId);
    const returns = former && (now - (known?.resolvedAt ?? now) < FLAPS_WITHIN || isSilenced(former, now));
    const group = returns ? former : this.groupFor(alert, now);
    if (!this.isOpen(alert.key)) {
      if (former) this.alertsOfGroup.delete(former.id, alert.key);
      this.alertsOfGroup.add(group.id, alert.key);
      this.leader.groups.announceLater(group, alert.key);
      // An alert that comes back does not count as growth, or it would draw a new outage into its old thread.
      this.leader.groups.update(group, { grewAt: returns ? group.grewAt : now, resolution: undefined });
    }
    this.alerts.set(alert.key, { ...alert, groupId: group.id });
    this.changed.add(group);
  }

  resolve(key: string, now: number, closedBecause?: string): void {
    const alert = this.alerts.get(key);
    if (!alert || alert.resolvedAt !== undefined) return;
    this.alerts.set(key, { ...alert, resolvedAt: now, closedBecause });
    const group = this.group(alert.groupId);
    if (group) this.changed.add(group);
  }

  /** Records the press of a button on a group's message. */
  answer(kind: 'acknowledge' | 'silence' | 'unsilence', groupId: string, by: string, now: number): void {
    const group = this.group(groupId);
    if (!group) return;
    const silence = kind === 'silence' ? { by, until: now + DAY } : undefined;
    this.leader.groups.update(
      group,
      kind === 'acknowledge' ? { acknowledgedBy: group.acknowledgedBy ?? by } : { silence },
    );
    this.changed.add(group);
  }

  forgetOld(now: number): void {
    for (const group of this.leader.groups.allForOncall()) {
      if (now - (group.resolution?.at ?? now) < DAY || isSilenced(group, now)) continue;
      for (const { key } of this.members(group)) {
        this.alerts.delete(key);
        this.alertsOfGroup.delete(group.id, key);
      }
      this.leader.groups.remove(group);
    }
  }

  private group(id: string | undefined): OncallGroup | undefined {
    const group = this.leader.groups.get(id);
    return group?.receiver === 'oncall' ? group : undefined;
  }

  private groupFor({ rule, key, cluster, team, severity }: Alert, now: number): OncallGroup {
    const { config, groups } = this.leader;
    const channel = routeOf(config, { cluster, team, severity });
    const siblings = groups.allForOncall().filter((group) => group.rule === rule && group.channel === channel);
    const last = siblings.sort((a, b) => a.openedAt - b.openedAt).at(-1);
    const { afterLast, afterFirst } = rule === UNANSWERED ? UNANSWERED_JOINS : JOINS;
    const isRecent = last && now - last.grewAt <= afterLast && now - last.openedAt <= afterFirst;
    if (isRecent && !last.resolution && !isSilenced(last, now)) return last;
    const times = { openedAt: now, grewAt: now };
    return groups.add({
      receiver: 'oncall',
      id: idOf(key, now),
      state: { name: 'pending' },
      rule,
      channel,
      ...times,
      unannounced: [],
    });
  }
}
