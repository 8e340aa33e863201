import { describeDevice } from '../../hardware/partitions.js';
import { formatNumber, plural } from '../../util/format.js';
import type { Figures } from '../groups/figures.js';
import { type OwnerGroup, suppressionOf } from '../groups/group.js';
import { type Alert, escalationKey, NOW_EXEMPT, ownerAndSize, UNANSWERED } from '../groups/oncall-alerts.js';
import type { OncallGrouping } from '../groups/oncall-grouping.js';
import type { Leader } from '../leader.js';
import { releaseTargetOf } from '../reclaim/releases.js';
import { FRESH_PART, hasFreshData } from '../timelines.js';
import { postedAtOf } from './messages.js';

function alertOfGroup({ config }: Leader, group: OwnerGroup, figures: Figures, toldFor: number | undefined): Alert {
  const { job, finding } = group.lead;
  const { headline, confidence, evidence, link } = finding.diagnosis;
  const detail = [
    ...ownerAndSize(job, figures.gpus, describeDevice(group.lead)),
    ...(figures.jobs > 1 ? [plural(figures.jobs, 'such job')] : []),
    `${formatNumber(figures.recoverableGpus)} GPU-hours an hour to win back`,
  ].join(' · ');
  const owner = { toldFor, suppression: suppressionOf(group) };
  return {
    ...{ key: escalationKey(group.id), rule: UNANSWERED, title: 'Large waste that nobody has answered for' },
    ...{ severity: 'warning', cluster: job.cluster, team: job.team, noun: 'job' },
    line: { name: finding.subjectName, headline, detail, owner, release: releaseTargetOf(config, group, figures.jobs) },
    diagnosis: { confidence, evidence, link, fixes: [] },
  };
}

/** Undefined if the waste has ended or its owner has answered. */
function whyDropped({ group: { resolution }, jobs }: Figures): string | undefined {
  if (!resolution) return jobs === 0 ? NOW_EXEMPT : undefined;
  if (resolution.outcome !== 'withdrawn') return undefined;
  return resolution.because ?? 'The job is now exempt, or has another finding.';
}

/** Raises an on-call alert for large waste that its owner has left unanswered, and resolves it when that ends. */
export function escalate(leader: Leader, oncall: OncallGrouping, figures: Figures): void {
  const { group, snooze, now } = figures;
  const { audience, severity } = group.lead.finding;
  const key = escalationKey(group.id);
  // A finding whose audience is `both` has reached on-call already.
  // A group that is open without jobs has just been exempted.
  if (group.resolution || figures.jobs === 0 || snooze || audience === 'both' || severity === 'advice') {
    oncall.resolve(key, now, whyDropped(figures));
    return;
  }
  const { minGpus, after } = leader.config.escalate;
  const postedAt = postedAtOf(leader, group);
  const since = Math.max(postedAt ?? 0, group.openedAt);
  const isDue = !figures.isRecovering && figures.recoverableGpus >= minGpus && now - since >= after;
  if ((isDue || oncall.isOpen(key)) && hasFreshData(figures.timeline(FRESH_PART)))
    oncall.raise(alertOfGroup(leader, group, figures, postedAt === undefined ? undefined : now - postedAt), now);
}
