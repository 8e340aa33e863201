import type { UsageRecord } from '../../engine/usage/totals.js';
import { everyJob, type FleetView, type JobSummary, type Sealed } from '../../engine/views.js';
import { unavailable } from '../http/http-error.js';
import type { PackedUsage } from './packed-usage.js';

/** Passes each call to the view that applies at the time: the leader's, or on a follower the published one. */
export class ForwardingView implements FleetView {
  constructor(private readonly current: () => FleetView) {}

  runningJobs: FleetView['runningJobs'] = async (isWanted) => this.current().runningJobs(isWanted);
  runningUsers: FleetView['runningUsers'] = async () => this.current().runningUsers();
  justEndedJobs: FleetView['justEndedJobs'] = async (isWanted) => this.current().justEndedJobs(isWanted);
  jobDetail: FleetView['jobDetail'] = async (key) => this.current().jobDetail(key);
  openFindings: FleetView['openFindings'] = async () => this.current().openFindings();
  clusters: FleetView['clusters'] = async () => this.current().clusters();
  pendingUsage: FleetView['pendingUsage'] = async () => this.current().pendingUsage();
}

/** The core's view, plus the usage and jobs that a checkpoint has taken from the core and not yet put in the ledger. */
export class LeaderView extends ForwardingView {
  private uncommitted: Sealed | undefined;
  private committing: Promise<unknown> | undefined;
  private pendingUsageAtCheckpoint: PackedUsage | undefined;

  constructor(private readonly core: FleetView) {
    super(() => core);
  }

  beginCheckpoint(sealed: Sealed): void {
    this.uncommitted = sealed;
  }

  /**
   * While `commit` is under way, a reader cannot tell whether the ledger has the sealed usage, so readers wait for it.
   * A large fleet passes `pendingUsage`, which is then served until the next checkpoint.
   */
  async finishCheckpoint(commit: Promise<void>, pendingUsage: PackedUsage | undefined): Promise<void> {
    this.committing = commit.catch(() => {
      throw unavailable('the store cannot be written');
    });
    this.committing.catch(() => {});
    await commit;
    this.pendingUsageAtCheckpoint = pendingUsage;
    this.uncommitted = undefined;
    this.committing = undefined;
  }

  override justEndedJobs = async (isWanted = everyJob): Promise<JobSummary[]> => {
    while (this.committing) await this.committing;
    const sealed = this.uncommitted?.finishedJobs.filter((job) => isWanted(job, job.key)) ?? [];
    return (await this.core.justEndedJobs(isWanted)).concat(sealed);
  };

  override pendingUsage = async (): Promise<readonly UsageRecord[]> => {
    while (this.committing) await this.committing;
    if (this.pendingUsageAtCheckpoint) return this.pendingUsageAtCheckpoint.records();
    const sealed = this.uncommitted?.usageRecords ?? [];
    return (await this.core.pendingUsage()).concat(sealed);
  };
}
