import { Table } from '../../store/table.js';
import { formatDuration, plural } from '../../util/format.js';
import { reply } from '../dispatch/messages.js';
import type { Figures } from '../groups/figures.js';
import type { OwnerGroup } from '../groups/group.js';
import type { Leader } from '../leader.js';
import { jobName } from '../outbox/content.js';
import type { CachedTable } from '../outbox/transaction.js';
import type { Decision } from '../policy/decide.js';
import { IDLE_PART, isWhollyIdle } from '../timelines.js';
import { isDryRun, type Releases } from './releases.js';

const WARNINGS = 2;

/** The idle job that is being warned, since when, and when each warning was delivered. */
export interface Countdown {
  jobKey: string;
  since: number;
  warnedAt: number[];
  done?: boolean;
}

/** By the id of the job's alert group. */
export const countdowns = new Table<Countdown>('notify.countdowns');

const nextWarningKey = ({ id }: OwnerGroup, { since, warnedAt }: Countdown): string =>
  `warning:${id}:${since}:${warnedAt.length}`;

/** Cancels a wholly idle Slurm job that others wait behind, after two warnings. Only delivered warnings count. */
export class IdleReclaimer {
  constructor(
    private readonly leader: Leader,
    private readonly countdowns: CachedTable<Countdown>,
    private readonly releases: Releases,
  ) {}

  /** For a group whose message has been posted. A snooze restarts the countdown, and other suppressions pause it. */
  consider(figures: Figures, decision: Decision): void {
    const { leader, releases } = this;
    const { idleJobs, warnEvery } = leader.config.reclaim;
    const { group, job, waiting, snooze, now } = figures;
    // That a server took a mail does not show that it arrived, and it has no button with which to keep the job.
    const canAnswer = group.addressee?.contact.kind !== 'email';
    const isInTheWay =
      idleJobs && canAnswer && !group.resolution && !snooze && waiting > 0 && group.lead.finding.rule === 'idle-gpus';
    const isIdle =
      isInTheWay && job?.scheduler === 'slurm' && job.handle && isWhollyIdle(figures.timeline(IDLE_PART), job.gpus);
    if (!isIdle || this.countdowns.get(group.id)?.jobKey !== job.key) this.cancel(group);
    if (!isIdle) return;

    const countdown = this.countdowns.get(group.id) ?? { jobKey: job.key, since: now, warnedAt: [] };
    const deliveredAt = leader.outbox.get(nextWarningKey(group, countdown))?.posted?.at;
    if (deliveredAt !== undefined) countdown.warnedAt.push(deliveredAt);
    const isDue = !countdown.done && now - (countdown.warnedAt.at(-1) ?? countdown.since) >= warnEvery;
    // The readings have just been checked above, and more strictly than `unconfirmed` does.
    const isPaused = decision !== 'send' && decision.reason !== 'unconfirmed';
    const left = WARNINGS - countdown.warnedAt.length;
    if (isPaused || !isDue) leader.outbox.withdraw(nextWarningKey(group, countdown));
    else if (left > 0 && isDryRun(leader)) countdown.warnedAt.push(now);
    else if (left > 0) {
      const sentences = [
        `${left > 1 ? 'First' : 'Last'} warning: ${jobName(job)} is wholly idle, and ${plural(waiting, 'job is', 'jobs are')} queued for its GPUs.`,
        `This cluster will cancel it in about ${formatDuration(left * warnEvery)}.`,
        'To keep it, use the GPUs or press any answer on the message above.',
      ];
      reply(leader, group, nextWarningKey(group, countdown), { text: sentences.join(' ') });
    } else if (!releases.isCapped(now)) {
      countdown.done = true;
      leader.inBackground(this.release(group, countdown));
    }
    this.countdowns.set(group.id, countdown);
  }

  cancel(group: OwnerGroup): void {
    const countdown = this.countdowns.get(group.id);
    if (countdown) this.leader.outbox.withdraw(nextWarningKey(group, countdown));
    this.countdowns.delete(group.id);
  }

  /** Our own refusal, such as for a gap in telemetry, is tried again later. A scheduler's failure is left to operators. */
  private async release(group: OwnerGroup, countdown: Countdown): Promise<void> {
    const outcome = await this.releases.release(group, countdown.jobKey);
    if (outcome === 'refused' && this.countdowns.get(group.id) === countdown)
      this.countdowns.set(group.id, { ...countdown, done: false });
  }
}
