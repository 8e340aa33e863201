import { insert } from '../../util/statistics.js';
import { MINUTE } from '../../util/time.js';
import { addHints, currentAllocations, gpusHeld, type Run } from '../jobs/run.js';
import { type Baseline, type Benchmark, BestRuns, benchmarkFor, type ComparableRun } from './baseline.js';
import { figuresOf, type WorkFigures } from './figures.js';
import type { ProgressReport } from './report.js';
import { addReport, addServing, newProgress, type RunProgress, workOver } from './run-progress.js';
import { addWork, type LatencyTarget, type ServingReading } from './work.js';

/** As with GPU readings, a window is unknown unless reports cover this share of it. */
const NEEDED_COVERAGE = 0.8;

/** `run` is a run's key. Times are core time. */
export type ProgressEvent =
  { kind: 'progress'; run: string; report: ProgressReport } | { kind: 'serving'; run: string; reading: ServingReading };

/** What a job has reported over its life, for people. */
export interface WorkSummary extends WorkFigures {
  workload?: string;
  target?: LatencyTarget;
  baseline?: Omit<Baseline, 'shares'>;
}

/** The kind of device that a run has, and the dense 16-bit peak of one. Undefined for a run on mixed devices. */
function hardwareOf(run: Run): { card: string; peakFlops?: number } | undefined {
  const devices = currentAllocations(run).map(({ deviceState }) => deviceState.device);
  const [first] = devices;
  if (!first || devices.some(({ modelName, share }) => modelName !== first.modelName || share !== first.share))
    return undefined;
  const card = [first.modelName, first.info.migProfile].filter(Boolean).join(' ');
  return { card, peakFlops: first.card?.teraflops && first.card.teraflops * 1e12 * first.share };
}

/** The reported work of every run in the registry, and each workload's best earlier run. */
export class Progress {
  readonly runs = new Map<string, RunProgress>();
  readonly best = new BestRuns();

  constructor(private readonly benchmarks: readonly Benchmark[] = []) {}

  apply(run: Run, event: ProgressEvent, at: number): void {
    const progress = this.runs.get(run.key) ?? insert(this.runs, run.key, newProgress(run.identity.startedAt));
    // These readings come from vLLM's HTTP server, which batch inference does not run.
    if (event.kind === 'serving') addHints(run, ['vllm', 'server']);
    if (event.kind === 'progress') addReport(progress, event.report, at, gpusHeld(run));
    else addServing(progress, event.reading, at, gpusHeld(run));
  }

  /** Records an ended run, so that later runs of its workload can be compared with it. */
  noteEnd(run: Run, endedAt: number): void {
    const comparable = this.comparableOf(run);
    // A run that failed may have been fast because it was broken.
    if (comparable && run.outcome !== 'failed')
      this.best.consider(comparable, figuresOf(comparable.progress.whole, undefined), endedAt);
  }

  /** The run's figures over the minutes from `from` up to `to`. A sweep's work is that of its trials. */
  figuresOver(run: Run, from: number, to: number): WorkFigures | undefined {
    const parts = this.partsOf(run);
    if (parts.length === 0) return undefined;
    const work = parts.map((progress) => workOver(progress, from, to)).reduce(addWork);
    if (work.seconds < NEEDED_COVERAGE * (to - from) * MINUTE) return undefined;
    return figuresOf(work, hardwareOf(run)?.peakFlops);
  }

  /** An operator's benchmark, or else the workload's best earlier run. */
  baselineFor(run: Run, figures: WorkFigures, now: number): Baseline | undefined {
    const comparable = this.comparableOf(run);
    if (!comparable) return undefined;
    const names = [comparable.progress.workload, run.identity.name];
    return benchmarkFor(this.benchmarks, names, comparable.card) ?? this.best.baselineFor(comparable, figures, now);
  }

  summary(run: Run, now: number): WorkSummary | undefined {
    const progress = this.runs.get(run.key);
    if (!progress?.whole.seconds) return undefined;
    const figures = figuresOf(progress.whole, hardwareOf(run)?.peakFlops);
    const found = this.baselineFor(run, figures, now);
    const baseline = found && { ...found, shares: undefined };
    return { ...figures, workload: progress.workload, target: progress.target, baseline };
  }

  private partsOf(run: Run): RunProgress[] {
    if (!run.trials && !this.runs.has(run.key)) return [];
    return (run.trials ?? [run]).flatMap(({ key }) => this.runs.get(key) ?? []);
  }

  private comparableOf(run: Run): ComparableRun | undefined {
    const progress = this.partsOf(run).at(-1);
    const card = progress && hardwareOf(run)?.card;
    if (!progress || card === undefined) return undefined;
    return { key: run.key, cluster: run.cluster, identity: run.identity, card, gpus: gpusHeld(run), progress };
  }
}
