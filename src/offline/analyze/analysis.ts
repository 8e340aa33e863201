import type { StatedTraits } from '../../engine/jobs/traits.js';
import type { Reading } from '../../engine/profiles/reading.js';
import type { Evaluator } from '../../engine/rules/verdict.js';
import type { Report, ReportBody } from '../../engine/telemetry/report.js';
import type { Poll } from '../../inputs/files/polls.js';
import type { RecordedGpu, RecordedGpus } from '../../inputs/files/recorded-gpus.js';
import type { Batches } from '../../inputs/files/recording.js';
import type { SampleTable } from '../../inputs/files/sample-table.js';
import { giveToJob } from '../../inputs/give-to-job.js';
import { UserError } from '../../util/errors.js';
import { formatDuration, plural } from '../../util/format.js';
import { MINUTE } from '../../util/time.js';
import { GpuTime } from '../gpu-time.js';
import { GpuChoice, type LeftOut } from './choose-gpus.js';
import { type ChartedColumn, type Charts, chartedColumns, GpuCharts } from './gpu-charts.js';
import { LoggedRun, type RunFinding, type RunParts } from './logged-run.js';
import { type RuleOutcome, VerdictLog } from './verdict-log.js';

/** After a longer gap in a log, what follows counts as another run, with its own start-up grace. */
const LONGEST_GAP = 15 * MINUTE;
/** In a log of several runs, a shorter run is not judged: it may have caught only a checkpoint or another pause. */
const SHORTEST_OF_SEVERAL = 2 * MINUTE;
const THE_JOB = { id: 'log' };
const MOST_GPUS_CHARTED = 256;

export interface AnalysisOptions {
  evaluator: Evaluator;
  grace: number;
  stated?: StatedTraits;
  /** The indexes of the job's GPUs, where the log covers others too. */
  gpus?: readonly number[];
  explain: boolean;
  /** What the job's stacks showed during the log. */
  reading?: Reading;
  /** The first seconds of the log, which are charted but not judged. */
  startUp?: number;
}

export interface Analysis {
  from: number;
  to: number;
  devices: { gpu: RecordedGpu; leftOut?: LeftOut; charts: Charts }[];
  /** False where the log itself says which jobs held its GPUs. */
  isOneJob: boolean;
  /** Sorted by the rules' rank, so the root cause comes first. */
  findings: RunFinding[];
  outcomes: RuleOutcome[];
  time: GpuTime;
  notes: string[];
}

/** What is settled about a GPU at its first sample. */
interface Treatment {
  isJudged: boolean;
  charts: GpuCharts | undefined;
}

class Analyser {
  private readonly choice: GpuChoice;
  private readonly parts: RunParts;
  private readonly isOneJob: boolean;
  private readonly startUp: number;
  /** By each GPU's serial number. */
  private readonly treatments: (Treatment | undefined)[] = [];
  private gpusCharted = 0;
  private charted: { table?: SampleTable; columns: ChartedColumn[] } = { columns: [] };
  private readonly findings = new Map<string, RunFinding>();
  private run: LoggedRun | undefined;
  private runs = 0;
  private from: number | undefined;

  constructor(
    private readonly recordedGpus: RecordedGpus,
    { evaluator, grace, stated, gpus, explain, reading, startUp = 0 }: AnalysisOptions,
  ) {
    this.startUp = startUp;
    this.choice = new GpuChoice(recordedGpus, gpus);
    this.isOneJob = gpus !== undefined || (recordedGpus.tenants.size <= 1 && !recordedGpus.namesJobs);
    this.parts = {
      evaluator,
      grace,
      stated,
      reading,
      job: this.isOneJob ? THE_JOB : undefined,
      verdicts: new VerdictLog(evaluator, explain),
      time: new GpuTime(),
    };
  }

  async take(body: ReportBody, report: Report): Promise<void> {
    const start = report.at - report.seconds;
    this.from ??= start;
    const end = report.at - this.from;
    const devices = report.devices.filter((device) => {
      const { isJudged, charts } = this.treatmentOf(this.recordedGpus.gpu(body.node, device));
      charts?.add(end - report.seconds, end, device.signals);
      if (this.isOneJob) giveToJob(device, THE_JOB);
      return isJudged;
    });
    if (devices.length > 0 && !this.isStartUp(end)) await (await this.runAt(start)).feed(body, { ...report, devices });
  }

  /** Most polls leave nothing to wait for, and a promise for each would cost more than the rest. */
  takePoll(poll: Poll): Promise<void> | undefined {
    const { at, seconds, table, places } = poll;
    const start = at - seconds;
    this.from ??= start;
    const end = at - this.from;
    if (this.charted.table !== table) this.charted = { table, columns: chartedColumns(table) };
    const { columns } = this.charted;
    let judged = places;
    for (const place of places) {
      const { isJudged, charts } = this.treatmentOf(table.gpus[place] as RecordedGpu);
      charts?.addCells(end - seconds, end, columns, place);
      if (!isJudged) judged = judged.filter((other) => other !== place);
    }
    if (judged.length === 0 || this.isStartUp(end)) return undefined;
    const own = judged === places ? poll : { ...poll, places: judged };
    if (this.run && start - this.run.to <= LONGEST_GAP) return this.run.feedPoll(own);
    return this.runAt(start).then((run) => run.feedPoll(own));
  }

  async finish(): Promise<Analysis> {
    const { run, from, isOneJob, startUp } = this;
    if (!run || from === undefined) throw new UserError('the log has no samples of a GPU; let the logger run longer');
    await this.endRun(run, this.runs === 0);
    const devices = this.recordedGpus.gpus
      .map((gpu) => ({
        gpu,
        leftOut: this.choice.whyLeftOut(gpu),
        charts: this.treatments[gpu.serial]?.charts?.all ?? {},
      }))
      .filter(({ leftOut }) => leftOut !== 'not chosen');
    const findings = [...this.findings.values()].sort((a, b) => a.finding.rank - b.finding.rank);
    const notes = [
      startUp > 0 && `The first ${formatDuration(run.from - from)} include its start-up, and are not judged.`,
      this.runs > 1 && `Long holes divide the log into ${plural(this.runs, 'run')}, each judged by itself.`,
      this.runs === 1 && !run.canBeJudged && 'The log has too few samples to judge; let the logger run for a minute.',
      this.parts.time.other.shared > 0 &&
        "Time in which several jobs, or a scheduler's placeholder pod, held a GPU is no single job's, and is not judged.",
      devices.some(({ leftOut }) => leftOut === "not known to be the run's") &&
        'W&B logs every GPU of the machine. Nothing ties those left out to this run; if they were its own, name all its GPUs with --gpus.',
      !isOneJob &&
        devices.length > 1 &&
        'The log says who held its GPUs, so each job is judged by itself; --gpus reads them as one job.',
    ].filter((note) => note !== false);
    const { verdicts, time } = this.parts;
    return { from, to: run.to, devices, isOneJob, findings, outcomes: verdicts.all, time, notes };
  }

  private isStartUp(second: number): boolean {
    return this.startUp > 0 && second < this.startUp;
  }

  private treatmentOf(gpu: RecordedGpu): Treatment {
    const known = this.treatments[gpu.serial];
    if (known) return known;
    const leftOut = this.choice.whyLeftOut(gpu);
    const isCharted = leftOut !== 'not chosen' && this.gpusCharted++ < MOST_GPUS_CHARTED;
    const treatment = { isJudged: leftOut === undefined, charts: isCharted ? new GpuCharts() : undefined };
    this.treatments[gpu.serial] = treatment;
    return treatment;
  }

  /** The run that a report from `start` on belongs to. */
  private async runAt(start: number): Promise<LoggedRun> {
    if (this.run && start - this.run.to > LONGEST_GAP) await this.endRun(this.run, false);
    this.run ??= new LoggedRun(this.parts, start);
    return this.run;
  }

  private async endRun(run: LoggedRun, isOnlyRun: boolean): Promise<void> {
    for (const found of await run.finish(isOnlyRun || run.to - run.from >= SHORTEST_OF_SEVERAL)) {
      const key = `${found.finding.rule}\n${found.finding.node}\n${found.finding.subjectName}`;
      const known = this.findings.get(key);
      const longer = known && known.seconds > found.seconds ? known : found;
      const sums = known && {
        from: known.from,
        count: known.count + found.count,
        seconds: known.seconds + found.seconds,
      };
      this.findings.set(key, { ...longer, ...sums, to: found.to });
    }
    this.run = undefined;
    this.runs++;
  }
}

/** Judges a log as the service would have judged the job behind it. `survey` must cover the log's first batch. */
export async function analyseLog(
  batches: Batches<ReportBody | Poll>,
  recordedGpus: RecordedGpus,
  options: AnalysisOptions,
): Promise<Analysis> {
  const analyser = new Analyser(recordedGpus, options);
  for await (const batch of batches) {
    for (const item of batch) {
      if ('table' in item) {
        const taken = analyser.takePoll(item);
        if (taken) await taken;
      } else for (const report of item.reports) await analyser.take(item, report);
    }
  }
  return analyser.finish();
}
