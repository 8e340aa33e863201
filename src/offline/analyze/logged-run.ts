import { Core } from '../../engine/core.js';
import type { StatedTraits } from '../../engine/jobs/traits.js';
import type { Reading } from '../../engine/profiles/reading.js';
import { Replay } from '../../engine/replay.js';
import type { Evaluator, RuleInfo } from '../../engine/rules/verdict.js';
import type { Report, ReportBody, ReportedJob } from '../../engine/telemetry/report.js';
import type { Poll } from '../../inputs/files/polls.js';
import { HOUR, MINUTE } from '../../util/time.js';
import { EpisodeLog, type Episodes } from '../episodes.js';
import type { GpuTime } from '../gpu-time.js';
import { JoinedPolls } from './joined-polls.js';
import type { VerdictLog } from './verdict-log.js';

/** Loggers sample the duty cycle at an instant, so fewer samples than this prove nothing. */
const FEWEST_SAMPLES = 5;
/** The start-up grace is skipped in a short log only as far as this much of the log remains. */
const LEAST_JUDGED = 10 * MINUTE;

export interface RunFinding extends Episodes {
  /** The log was too short for the grace and the rule's window, so all of it was used as one window. */
  judgedWhole: boolean;
}

export interface RunParts {
  evaluator: Evaluator;
  grace: number;
  stated?: StatedTraits;
  reading?: Reading;
  /** The job that has a table's GPUs. */
  job?: ReportedJob;
  verdicts: VerdictLog;
  time: GpuTime;
}

/** Node and cluster rules are left out: a log does not describe a cluster, and a gap in it is not a node outage. */
const fitsLog = ({ scope }: RuleInfo): boolean => scope === 'job' || scope === 'device';

/** An unbroken stretch of a log, replayed through a core of its own. */
export class LoggedRun {
  private readonly replay: Replay;
  private readonly episodes: EpisodeLog;
  /** Moves the start onto a minute boundary, so that the verdict does not depend on when the logger was started. */
  private readonly shift: number;
  private readonly polls: JoinedPolls;
  private end = Number.NEGATIVE_INFINITY;
  private samples = 0;

  constructor(
    private readonly parts: RunParts,
    readonly from: number,
  ) {
    const { evaluator, grace, stated, verdicts, time } = parts;
    this.episodes = new EpisodeLog(evaluator.rules);
    this.shift = Math.ceil(from / MINUTE) * MINUTE - from;
    this.polls = new JoinedPolls(parts.job, this.shift);
    this.replay = new Replay(new Core(verdicts.watch(fitsLog), { grace, stated, isHistory: true }), {
      beforeTick: (now) => {
        verdicts.now = Math.floor(now / MINUTE) * MINUTE - this.shift;
        this.giveProfile(now);
      },
      onTick: async (_, changes) =>
        this.episodes.note(await this.replay.core.openFindings(), changes, this.replay.from),
      onSealed: ({ usageRecords }) => time.add(usageRecords),
    });
  }

  get to(): number {
    return this.end - this.shift;
  }

  get canBeJudged(): boolean {
    return this.samples >= FEWEST_SAMPLES;
  }

  async feed(body: ReportBody, report: Report): Promise<void> {
    const at = report.at + this.shift;
    this.count(at);
    await this.replay.feed([...this.polls.take(), { ...body, reports: [{ ...report, at }] }]);
  }

  /**
   * Polls wait until the core is about to tick, so the rules see what they would have seen of them one by one. Only
   * then is there a promise to wait for.
   */
  feedPoll(poll: Poll): Promise<void> | undefined {
    const at = poll.at + this.shift;
    const start = at - poll.seconds;
    this.count(at);
    if (!this.replay.ticksBefore(start)) return void this.polls.add(poll);
    const waiting = this.polls.take();
    this.polls.add(poll);
    return this.replay.feed(waiting).then(() => this.replay.step([], start));
  }

  async finish(mayJudgeWhole: boolean): Promise<RunFinding[]> {
    const { replay, shift } = this;
    await replay.feed(this.polls.take());
    await replay.finish();
    this.parts.time.add(await replay.core.pendingUsage());
    const windowed = this.episodes.finish().map((episodes) => ({ ...episodes, judgedWhole: false }));
    const unwindowed = mayJudgeWhole && this.canBeJudged ? await this.judgeWhole(windowed) : [];
    return [...windowed, ...unwindowed].map((found) => ({
      ...found,
      from: found.from - shift,
      to: Math.min(found.to, replay.to) - shift,
    }));
  }

  private count(at: number): void {
    if (at <= this.end) return;
    this.end = at;
    this.samples++;
  }

  /** The stacks were sampled all through the log, so they are fresh at every evaluation. Only one job can be theirs. */
  private giveProfile(at: number): void {
    const { reading } = this.parts;
    const [job, another] = reading ? this.replay.core.listJobs() : [];
    if (job && !another)
      this.replay.core.setProfile(job.key, { id: 'log', at, reading, ranks: [], problems: [], counters: {} });
  }

  /** Evaluates the rules whose window never filled, with the entire run as their window. */
  private async judgeWhole(windowed: readonly RunFinding[]): Promise<RunFinding[]> {
    const { evaluator, grace, verdicts } = this.parts;
    const { core, from: start, to } = this.replay;
    const found = new Set(windowed.map(({ finding }) => finding.rule));
    const hidden = new Set(evaluator.rules.flatMap(({ id, hides }) => (found.has(id) ? hides : [])));
    const hadNoWindow = ({ id, window }: RuleInfo): boolean => to - start < grace + window + MINUTE && !found.has(id);
    core.evaluator = verdicts.watch((rule) => fitsLog(rule) && hadNoWindow(rule));
    if (core.evaluator.rules.length === 0) return [];

    const skipped = Math.max(0, Math.min(grace, to - start - LEAST_JUDGED), to - start - HOUR);
    const from = start + Math.floor(skipped / MINUTE) * MINUTE;
    verdicts.now = this.to;
    this.giveProfile(to);
    return (await core.judgeShortRecording(from, to))
      .filter(({ hiddenBy, rule }) => hiddenBy === undefined && !hidden.has(rule))
      .map((finding) => ({ finding, count: 1, from, to, seconds: to - from, judgedWhole: true }));
  }
}
