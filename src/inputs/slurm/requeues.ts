import type { JobEnding } from '../../engine/jobs/schedule.js';
import { MINUTE, pause } from '../../util/time.js';
import type { SlurmClient } from './clients/client.js';
import { isActive, phaseOf, type SlurmJob } from './job.js';

/** A requeue resets a job's time of submission. Of an older one, nobody is waiting to hear. */
const ASKED_WITHIN = 10 * MINUTE;
/** Slurm does not start a requeued job for two minutes by default, so the queue misses nothing in this time. */
const ASKED_FOR = 1.5 * MINUTE;
const MOST_ASKED = 50;

interface Requeue {
  /** When it was first seen back in the queue. */
  queuedAt?: number;
  isSettled: boolean;
  ending?: JobEnding;
}

const keyOf = ({ rawId, restarts }: SlurmJob): string => `${rawId}/${restarts}`;

/**
 * Finds out why jobs are back in the queue. The controller forgets a preemption once the job is cleaned up, and never
 * notes a node's failure, so accounting is asked where there is any.
 */
export class Requeues {
  /** Whether accounting has ever answered. Until it has, an error is taken to mean that the site has none. */
  hasAccounting = false;
  private requeues = new Map<string, Requeue>();

  constructor(
    private readonly client: Pick<SlurmClient, 'accountedRuns'>,
    private readonly signal: AbortSignal,
    private readonly longestWaitMilliseconds = 4000,
  ) {}

  /**
   * Sets `ending` on each requeued job to how its last run ended, where that can be learnt. `now` is a wall-clock time.
   * A run's end is told as soon as its job is seen in the queue, so a job that accounting has yet to explain is left out
   * of the result, like one that is still being cleaned up.
   */
  async explain(jobs: readonly SlurmJob[], now: number): Promise<SlurmJob[]> {
    const before = this.requeues;
    this.requeues = new Map();
    const waiting = new Map<SlurmJob, Requeue>();
    for (const job of jobs) {
      const phase = phaseOf(job);
      if (job.restarts === 0 || (phase !== 'pending' && phase !== 'ending')) continue;
      const requeue = before.get(keyOf(job)) ?? { isSettled: now - (job.submittedAt ?? 0) > ASKED_WITHIN };
      if (job.preempted) Object.assign(requeue, { isSettled: true, ending: { reason: 'preemption' } });
      this.requeues.set(keyOf(job), requeue);
      if (phase === 'pending') waiting.set(job, requeue);
    }

    const unsettled = [...waiting].filter(([, { isSettled }]) => !isSettled);
    const runs = await this.runsOf(unsettled.slice(0, MOST_ASKED).map(([{ rawId }]) => rawId));
    for (const [job, requeue] of unsettled) {
      const own = runs?.filter((run) => run.rawId === job.rawId && phaseOf(run) !== 'pending') ?? [];
      const [last] = own.sort((a, b) => (b.startedAt ?? 0) - (a.startedAt ?? 0));
      requeue.queuedAt ??= now;
      requeue.ending = last?.ending?.reason ? last.ending : undefined;
      requeue.isSettled = !runs || (last !== undefined && !isActive(last)) || now - requeue.queuedAt >= ASKED_FOR;
    }
    for (const [job, { ending }] of waiting) job.ending = ending;
    return jobs.filter((job) => waiting.get(job)?.isSettled ?? true);
  }

  /** Gives no runs when accounting is slow or down, since the poll must not wait long, and undefined if there is none. */
  private async runsOf(rawIds: string[]): Promise<SlurmJob[] | undefined> {
    if (rawIds.length === 0) return [];
    const answer = this.client.accountedRuns(rawIds).then(
      (runs) => {
        this.hasAccounting = true;
        return runs;
      },
      () => (this.hasAccounting ? [] : undefined),
    );
    return Promise.race([answer, pause(this.longestWaitMilliseconds, this.signal).then(() => [])]);
  }
}
