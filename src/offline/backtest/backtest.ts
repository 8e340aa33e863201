import type { NotifyConfig } from '../../alerting/config.js';
import { Core } from '../../engine/core.js';
import type { Finding } from '../../engine/findings/finding.js';
import { Replay } from '../../engine/replay.js';
import type { Evaluator } from '../../engine/rules/verdict.js';
import type { ReportBody } from '../../engine/telemetry/report.js';
import type { JobSummary } from '../../engine/views.js';
import { EpisodeLog, type Episodes } from '../episodes.js';
import { GpuTime } from '../gpu-time.js';
import { DryRun, type HeldBack, type PlannedMessage } from './dry-run.js';

export interface BacktestSettings {
  grace: number;
  notify: NotifyConfig;
  exemptTagOf(jobId: string): string | undefined;
  /** A saved log ends when its logger does, which is no silent node. */
  endsWithFiles: boolean;
}

export interface BacktestOutcome {
  from: number;
  to: number;
  jobs: number;
  time: GpuTime;
  messages: PlannedMessage[];
  heldBack: HeldBack;
  oncall: Episodes[];
}

/** One set of rules, run over history. */
export class Backtest {
  private readonly replay: Replay;
  private readonly messages: DryRun;
  private readonly oncall: EpisodeLog;
  private readonly time = new GpuTime();
  private finishedJobs = 0;

  constructor(evaluator: Evaluator, { grace, notify, exemptTagOf, endsWithFiles }: BacktestSettings) {
    // A report has no place for an owner's request to be left alone, so that comes from the accounting.
    const core = new (class extends Core {
      override jobSummary(key: string): JobSummary | undefined {
        const job = super.jobSummary(key);
        return job && { ...job, exemptTag: exemptTagOf(job.id) };
      }
    })(evaluator, { grace, isHistory: true });
    const isForOncall = ({ audience, rule }: Finding): boolean =>
      audience !== 'owner' && !(endsWithFiles && rule === 'node-silent');
    this.oncall = new EpisodeLog(evaluator.rules);
    this.messages = new DryRun(notify, core);
    this.replay = new Replay(core, {
      onTick: async (now, changes) => {
        await this.messages.afterEvaluation(now, changes);
        const forOncall = changes.filter(({ finding }) => isForOncall(finding));
        this.oncall.note((await core.openFindings()).filter(isForOncall), forOncall, this.replay.from);
      },
      onSealed: ({ usageRecords, finishedJobs }) => {
        this.time.add(usageRecords);
        this.finishedJobs += finishedJobs.length;
      },
    });
  }

  feed(body: ReportBody): Promise<void> {
    return this.replay.feed([body]);
  }

  async finish(): Promise<BacktestOutcome> {
    const { replay, time } = this;
    const { core, from, to } = replay;
    await replay.finish();
    await this.messages.stop();
    time.add(await core.pendingUsage());
    const jobs = this.finishedJobs + (await core.runningJobs()).length + (await core.justEndedJobs()).length;
    const { sent: messages, heldBack } = this.messages;
    const oncall = this.oncall.finish().sort((a, b) => a.from - b.from);
    return { from, to, jobs, time, messages, heldBack, oncall };
  }
}
