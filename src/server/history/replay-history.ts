import { Core } from '../../engine/core.js';
import { Replay, TICK_SECOND } from '../../engine/replay.js';
import type { Evaluator } from '../../engine/rules/verdict.js';
import { type ReportBody, toCoreTime } from '../../engine/telemetry/report.js';
import { UsageRecords } from '../../engine/usage/usage-records.js';
import type { JobSummary, Sealed } from '../../engine/views.js';
import { Yielder } from '../../engine/yielder.js';
import type { PrometheusSource } from '../../inputs/config.js';
import { type Batches, mapBodies, mergeByTime } from '../../inputs/files/recording.js';
import { type HistoryOptions, readHistory } from '../../inputs/prometheus/history.js';
import { JobLabels } from '../../inputs/prometheus/job-labels.js';
import type { PartialAnswers } from '../../inputs/prometheus/partial.js';
import { Attribution } from '../../inputs/slurm/attribution.js';
import type { HistoryBatch, HistoryPart } from '../../reporting/ledger/history/batch.js';
import { overlap, type Span, startOfHour } from '../../reporting/ledger/spans.js';
import { insert, sum } from '../../util/statistics.js';
import { type Clock, HOUR, MINUTE } from '../../util/time.js';
import { HistoryJobs, type JobSources } from './history-jobs.js';

/** Rules only name the causes of the waste here, and need not be as prompt as they are for a message. */
const TICKS = { every: 5 * MINUTE, offset: TICK_SECOND };
/** A batch is recorded between two evaluations, and is what an interruption loses, so it is kept small. */
const BATCH = { hours: 24, usageRecords: 2000 };
/** A scrape covers the time before it, so the one after a hole's end has its last seconds. */
const READ_BEYOND = 5 * MINUTE;
const DEVICES_READ_FOR_ONE_JUDGED = 8;

export interface ReplayOptions
  extends Omit<JobSources, 'labels'>,
    Pick<HistoryOptions, 'env' | 'signal' | 'samplesInBatch'> {
  /** The servers of one cluster. */
  sources: readonly PrometheusSource[];
  evaluator: Evaluator;
  grace: number;
  clock: Clock;
  labels?: ConstructorParameters<typeof JobLabels>[0];
  /** Gets the times for which an answer was partial. No hour that they touch is handed over. */
  partial: PartialAnswers;
  /** Takes the place of `readHistory`. */
  read?: typeof readHistory;
  onTime?(time: number): void;
}

/** Leaves only the seconds within `hole`, since the ledger has those around it. */
function clip(body: ReportBody, hole: Span): void {
  for (const report of body.reports) {
    const [from, to] = [Math.max(hole.from, report.at - report.seconds), Math.min(hole.to, report.at)];
    if (Math.round(to) <= Math.round(from)) body.reports = body.reports.filter((other) => other !== report);
    [report.at, report.seconds] = [to, to - from];
    if (report.columns) report.columns.ends = [to];
  }
}

/** The ledger takes its causes from the findings of jobs, and has no place for those of devices, nodes and clusters. */
const judgingOnlyJobs = (evaluator: Evaluator): Evaluator => ({
  ...evaluator,
  judge: (subject, skims, inFull) => (subject.scope === 'job' ? evaluator.judge(subject, skims, inFull) : []),
});

/** Replays one hole in a cluster's ledger from Prometheus, through a core of its own. Nothing is sent to anyone. */
export class HistoryReplay {
  private readonly labels: JobLabels;
  private readonly jobs: HistoryJobs;
  private readonly replay: Replay;
  /** What has been sealed of the hours that are not yet complete. */
  private readonly usage = new Map<number, UsageRecords>();
  private ended: JobSummary[] = [];
  private parts: HistoryPart[] = [];
  private isBatchFull = false;

  constructor(
    private readonly cluster: string,
    private readonly hole: Span,
    private readonly options: ReplayOptions,
  ) {
    this.labels = new JobLabels(options.labels);
    this.jobs = new HistoryJobs({ ...options, labels: this.labels });
    const core = new Core(judgingOnlyJobs(options.evaluator), { grace: options.grace, isHistory: true });
    this.replay = new Replay(core, { onSealed: (sealed) => this.collect(sealed), takesWholeHours: true }, TICKS);
  }

  /** An hour without any GPU series is in no batch, and so stays open for a server that has it. */
  async *batches(): AsyncGenerator<HistoryBatch> {
    const { hole, options, replay } = this;
    const attribution = new Attribution(options.accounted);
    const yielder = new Yielder();
    for await (const bodies of mergeByTime(options.sources.map((source) => this.read(source)))) {
      for (const body of bodies) {
        options.signal?.throwIfAborted();
        clip(body, hole);
        attribution.attribute(body);
        await replay.feed([body]);
        const pause = yielder.after((body.reports[0]?.devices.length ?? 0) / DEVICES_READ_FOR_ONE_JUDGED);
        if (pause) await pause;
        if (this.isBatchFull) yield this.takeBatch();
      }
    }
    if (replay.from <= replay.to) await replay.step([], hole.to + 3 * HOUR);
    if (this.parts.length > 0) yield this.takeBatch();
  }

  private read(source: PrometheusSource): Batches {
    const { env, signal, samplesInBatch, clock, evaluator, partial, onTime, read = readHistory } = this.options;
    const { from, to } = this.hole;
    const toWall = (time: number): number => (time - clock.fromWall(0)) / clock.scale;
    const batches = read(source, {
      ...{ from: toWall(from), to: toWall(to + READ_BEYOND), timeScale: clock.scale, env, signal, samplesInBatch },
      inColumns: true,
      withoutRules: evaluator.rules.length === 0,
      onLabels: this.labels.add,
      onPartial: (wall, reason) =>
        partial.add({ from: clock.fromWall(wall.from), to: clock.fromWall(wall.to) }, reason),
      onProgress: (share) => onTime?.(from + share * (to - from)),
    });
    return mapBodies(batches, (body) => toCoreTime(body, clock));
  }

  private async collect({ usageRecords, finishedJobs }: Sealed): Promise<void> {
    for (const record of usageRecords)
      (this.usage.get(record.hour) ?? insert(this.usage, record.hour, new UsageRecords())).add(record);
    for (const job of finishedJobs) this.ended.push(job);
    for (const [hour, usage] of [...this.usage].sort(([a], [b]) => a - b)) {
      const span = { from: Math.max(hour, this.hole.from), to: Math.min(hour + HOUR, this.hole.to) };
      if (span.to > this.replay.core.firstOpenMinute * MINUTE) return;
      this.usage.delete(hour);
      const part = { ...span, usageRecords: await this.jobs.name(usage.all()), finishedJobs: this.takeEnded(span) };
      if (!this.options.partial.intervals.some((interval) => overlap(interval, span) > 0)) this.parts.push(part);
      const size = sum(this.parts.map(({ usageRecords }) => usageRecords.length));
      this.isBatchFull = this.parts.length >= BATCH.hours || size >= BATCH.usageRecords;
    }
  }

  /** A job that lasts to the end of the hole was cut off there, and is not known to have ended. */
  private takeEnded({ to }: Span): JobSummary[] {
    const hasEnded = ({ endedAt = to }: JobSummary): boolean => endedAt <= to && endedAt < this.hole.to;
    const ended = this.ended.filter(hasEnded);
    this.ended = this.ended.filter((job) => !hasEnded(job));
    return ended.flatMap((job) => this.jobs.finish(job));
  }

  private takeBatch(): HistoryBatch {
    const { cluster, parts, replay } = this;
    const starts = new Map(this.ended.map(({ key, startedAt }) => [key, startedAt]));
    const startOf = (key: string): number =>
      starts.get(key) ?? replay.core.jobSummary(key)?.startedAt ?? startOfHour(this.hole.from);
    this.parts = [];
    this.isBatchFull = false;
    return { cluster, parts, unfinished: this.jobs.listUnfinished(startOf) };
  }
}
