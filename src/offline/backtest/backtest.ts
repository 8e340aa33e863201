import type { NotifyConfig } from '../../alerting/config.js';
import { Core } from '../../engine/core.js';
import { FACTS } from '../../engine/facts/catalogue.js';
import type { Finding } from '../../engine/findings/finding.js';
import { Replay } from '../../engine/replay.js';
import { createEvaluator } from '../../engine/rules/evaluator.js';
import type { RuleSet } from '../../engine/rules/schema/rule.js';
import { cacheActivityOfWholeFleet } from '../../engine/telemetry/activity-cache.js';
import type { ReportBody } from '../../engine/telemetry/report.js';
import type { JobSummary } from '../../engine/views.js';
import type { Batches } from '../../inputs/files/recording.js';
import { fingerprint } from '../../reporting/ledger/rollups/fingerprint.js';
import { EpisodeLog, type Episodes } from '../episodes.js';
import { GpuTime } from '../gpu-time.js';
import { DryRun, type HeldBack, type PlannedMessage } from './dry-run.js';

/** Plain data, so that a thread can be given it. */
export interface BacktestSettings {
  /** Each set is run over the same history. */
  ruleSets: RuleSet[];
  grace: number;
  notify: NotifyConfig;
  /** Owners' requests to be left alone, by job id. A report has no place for them, so they come from the accounting. */
  exemptTags: ReadonlyMap<string, string>;
  /** A saved log ends when its logger does, which is no silent node. */
  endsWithFiles: boolean;
}

export interface BacktestOutcome {
  from: number;
  to: number;
  jobs: number;
  time: Pick<GpuTime, 'held' | 'other'>;
  messages: PlannedMessage[];
  heldBack: HeldBack;
  oncall: Episodes[];
}

/** One of `count` parts of the owners, nodes and clusters. */
export interface Share {
  index: number;
  count: number;
}

/** One set of rules, run over history. */
class Backtest {
  private readonly replay: Replay;
  private readonly messages: DryRun;
  private readonly oncall: EpisodeLog;
  private readonly time = new GpuTime();
  private finishedJobs = 0;

  constructor(rules: RuleSet, { grace, notify, exemptTags, endsWithFiles }: BacktestSettings, share?: Share) {
    // A backtest lists each message's cause and evidence, but not its fixes.
    const evaluator = createEvaluator(rules, FACTS, { withoutFixes: true });
    const judges = share && ((name: string): boolean => fingerprint(name) % share.count === share.index);
    const core = new (class extends Core {
      override jobSummary(key: string): JobSummary | undefined {
        const job = super.jobSummary(key);
        return job && { ...job, exemptTag: exemptTags.get(job.id) };
      }

      /** Alerting keeps these only in case an owner disputes a message. */
      override jobReadings(): undefined {}
    })(evaluator, { grace, isHistory: true, judges });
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
    return { from, to, jobs, time, messages, heldBack, oncall: this.oncall.finish() };
  }
}

/** Gives an outcome for each set of rules. With a `share`, its hours and jobs are everyone's, and the rest its own. */
export async function replayShare(
  batches: Batches,
  settings: BacktestSettings,
  share?: Share,
): Promise<BacktestOutcome[]> {
  cacheActivityOfWholeFleet();
  const backtests = settings.ruleSets.map((rules) => new Backtest(rules, settings, share));
  for await (const batch of batches) for (const body of batch) for (const each of backtests) await each.feed(body);
  const outcomes: BacktestOutcome[] = [];
  for (const each of backtests) outcomes.push(await each.finish());
  return outcomes;
}
