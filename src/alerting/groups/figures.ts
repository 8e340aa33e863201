import type { Finding } from '../../engine/findings/finding.js';
import type { PendingJob } from '../../engine/jobs/schedule.js';
import { wastedHours } from '../../engine/usage/totals.js';
import type { JobSummary } from '../../engine/views.js';
import { shortModelName } from '../../hardware/cards.js';
import { sum } from '../../util/statistics.js';
import type { Leader } from '../leader.js';
import type { Waste } from '../policy/decide.js';
import type { ProfileRequest } from '../profiling/records.js';
import type { Snooze } from '../silences/snoozes.js';
import type { OwnerGroup } from './group.js';
import { leadOf, type Member } from './owner-grouping.js';

/** An owner's alert group as it stands now, summed over its jobs. */
export interface Figures extends Waste {
  group: OwnerGroup;
  now: number;
  /** The answer that its owner has given, if it still lasts. */
  snooze?: Snooze;
  /** The profile that its message may quote. */
  profile?: ProfileRequest;
  /** The leading job, while the core still knows it, and its other findings. */
  job?: JobSummary;
  otherFindings: Finding[];
  jobs: number;
  gpus: number;
  /** Includes the runs that have left the group. */
  wastedHours: number;
  /** The GPUs' worth that the waste metric counts now. */
  wastingGpus: number;
  /** Other people's jobs that are queued for such GPUs. */
  waiting: number;
}

const wordsIn = (name: string): string[] =>
  name
    .toLowerCase()
    .split(/[^a-z0-9]+/)
    .filter((word) => word !== 'rtx');

function countWaiting(job: JobSummary, pending: readonly PendingJob[]): number {
  if (pending.length === 0) return 0;
  // A scheduler's name for a MIG instance has its profile, and may lack its card.
  const isMig = job.part?.profile?.includes('g.');
  const wanted = wordsIn((isMig && job.part?.profile) || shortModelName(job.model));
  return pending.filter(({ waitsForCapacity, partition, gpuType, user }) => {
    if (!waitsForCapacity || (user !== undefined && user === job.user)) return false;
    if (partition && job.partition && !partition.split(',').includes(job.partition)) return false;
    return !gpuType || wanted.every((word) => wordsIn(gpuType).includes(word));
  }).length;
}

const submittedAt = (job: JobSummary | undefined): number => job?.submittedAt ?? job?.startedAt ?? -Infinity;

/** Two fixes win back the same hours, so a job counts only its best one. */
const bestGain = ({ findings }: Member): number =>
  Math.max(...findings.map(({ diagnosis }) => diagnosis.recoverableGpus));

/** It also makes another job the group's lead when the present one has left or recovered. */
export function figuresOf({ core, groups, clock }: Leader, group: OwnerGroup, members: readonly Member[]): Figures {
  const wasteful = members.filter(({ findings }) => findings.some(({ falseSince }) => falseSince === undefined));
  const candidates = wasteful.length > 0 ? wasteful : members;
  const leading = candidates.find(({ job }) => job.key === group.lead.job.key) ?? candidates[0];
  const [finding, ...otherFindings] = leading?.findings ?? [];
  if (leading && finding && (leading.job.key !== group.lead.job.key || finding.rule !== group.lead.finding.rule))
    groups.update(group, { lead: leadOf(leading.job, finding) });

  const { lead, history, openedAt } = group;
  const job = leading?.job ?? core.jobSummary(lead.job.key);
  const sumOf = (value: (member: Member) => number): number => sum(members.map(value));
  // A group without jobs is described as its last one left it.
  return {
    group,
    now: clock.now(),
    job,
    otherFindings,
    openedAt,
    findingKey: lead.finding.key,
    jobs: members.length,
    wastedHours: history.wastedHours + sumOf(({ job }) => wastedHours(job.totals)),
    isRecovering: members.length > 0 && wasteful.length === 0,
    timeline: (part) => core.timeline(lead.job.key, part),
    gpus: leading ? sumOf(({ job }) => job.gpus) : lead.gpus,
    recoverableGpus: leading ? sumOf(bestGain) : lead.finding.diagnosis.recoverableGpus,
    wastingGpus: leading ? sumOf(({ job }) => job.wastingGpus ?? job.gpus) : (job?.wastingGpus ?? lead.gpus),
    lastSubmittedAt: members.reduce((latest, { job }) => Math.max(latest, submittedAt(job)), submittedAt(job)),
    waiting: leading ? countWaiting(leading.job, core.pendingIn(leading.job.cluster)) : 0,
  };
}
