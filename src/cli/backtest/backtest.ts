import type { ReportBody } from '../../engine/telemetry/report.js';
import { notesOf, openFiles } from '../../inputs/files/files.js';
import { type Batches, mapBodies, mergeByTime, timeOf } from '../../inputs/files/recording.js';
import { giveToJob } from '../../inputs/give-to-job.js';
import { readHistory } from '../../inputs/prometheus/history.js';
import { PartialAnswers } from '../../inputs/prometheus/partial.js';
import { loadRuleSet } from '../../inputs/rule-files/load.js';
import { Attribution } from '../../inputs/slurm/attribution.js';
import { GpuChoice } from '../../offline/analyze/choose-gpus.js';
import { runBacktest } from '../../offline/backtest/threads.js';
import { formatDateTime, parsePeriod } from '../../reporting/queries/period.js';
import { answerAsText } from '../../reporting/render/text.js';
import { type Config, loadConfig } from '../../server/config.js';
import { UserError } from '../../util/errors.js';
import { roomForThreads } from '../../util/threads/threads.js';
import { ProgressBar } from '../progress-bar.js';
import { prometheusSources } from '../prometheus-sources.js';
import { readSacctFile } from '../sacct-file.js';
import { backtestAnswer, resultOf } from './result.js';

interface BacktestOptions {
  prometheus?: string;
  period?: string;
  sacct?: string;
  config?: string;
  rules?: string[];
  compare?: string[];
  threads?: number;
  json?: boolean;
}

/** Each thread takes in all the readings, so more than these would cost memory and gain little. */
const MOST_THREADS_UNASKED = 8;

/** Where a backtest's reports come from: Prometheus, or saved logs. */
interface History {
  batches: Batches;
  /** Readies a body for the core, and moves the progress bar. */
  prepare(body: ReportBody): void;
  notes(): string[];
  /** What to say when there is nothing in it. */
  empty(): string;
}

function prometheusHistory(config: Config, { prometheus, period }: BacktestOptions, bar: ProgressBar): History {
  const sources = prometheusSources(config, prometheus);
  const now = Date.now() / 1000;
  const { from, to: end, label } = parsePeriod(period === undefined ? [] : [period], now);
  const to = Math.min(end, now);
  const partial = new PartialAnswers();
  const options = { from, to, env: process.env, inColumns: true, onPartial: partial.add };
  return {
    batches: mergeByTime(sources.map((source) => readHistory(source, options))),
    prepare: (body) => bar.show((timeOf(body) - from) / (to - from), () => formatDateTime(timeOf(body))),
    notes: () => [partial.describe() ?? []].flat().map((text) => `${text}, so jobs and messages may be missing.`),
    empty: () =>
      partial.describe() ?? `Prometheus has no GPU series (${label}); check the address, or name another --period`,
  };
}

/** A log that names no node is a researcher's own, and stands for one job. */
async function recordedHistory({ sources }: Config, paths: readonly string[], bar: ProgressBar): Promise<History> {
  const { files, recordedGpus } = await openFiles(paths, { formats: sources.formats, onBytes: bar.showBytes });
  const undated = files.find(({ dated }) => !dated);
  if (undated) throw new UserError(`${undated.name}: its dates are missing or ambiguous; use gpu-waste analyze`);
  const choice = new GpuChoice(recordedGpus);
  const jobs = new Map(files.map(({ node, shortName }) => [node, { id: shortName }]));
  return {
    batches: mergeByTime(files.map(({ batches }) => batches)),
    prepare({ node, reports }) {
      const job = jobs.get(node);
      for (const report of reports) {
        report.devices = report.devices.filter((device) => !choice.whyLeftOut(recordedGpus.gpu(node, device)));
        if (job) for (const device of report.devices) giveToJob(device, job);
      }
    },
    notes: () => notesOf(files),
    empty: () => 'the recordings have no samples of a GPU; check the files',
  };
}

export async function backtest(paths: string[], options: BacktestOptions): Promise<string> {
  const { prometheus, period, sacct, rules = [], compare } = options;
  if (paths.length > 0 && (prometheus ?? period) !== undefined) {
    throw new UserError('recordings are replayed whole; leave out --prometheus and --period, or the files');
  }
  const config = loadConfig(options.config);
  const ruleSets = [loadRuleSet([...config.rules, ...rules]), ...(compare ? [loadRuleSet(compare)] : [])];
  const notes: string[] = [];
  const attribution = new Attribution(sacct === undefined ? [] : await readSacctFile(sacct, notes));
  const { grace, notify } = config;
  const settings = { ruleSets, grace, notify, exemptTags: attribution.exemptTags, endsWithFiles: paths.length > 0 };
  // Saved logs have few owners to share out, and reading them is most of the work.
  const { threads = paths.length > 0 ? 1 : Math.min(roomForThreads(), MOST_THREADS_UNASKED) } = options;
  const bar = new ProgressBar();
  try {
    const history =
      paths.length > 0 ? await recordedHistory(config, paths, bar) : prometheusHistory(config, options, bar);
    const batches = mapBodies(history.batches, (body) => {
      history.prepare(body);
      attribution.attribute(body);
      return body;
    });
    const [outcome, compared] = await runBacktest(batches, settings, threads);
    if (!outcome || outcome.from > outcome.to) throw new UserError(history.empty());
    if (sacct !== undefined && !attribution.hasMatched) {
      notes.push(`${sacct}: none of its nodes is in the history; check the node names, or set nodeLabel.`);
    }
    if (sacct === undefined && outcome.jobs === 0) notes.push('The history names no jobs; on Slurm, add --sacct FILE.');
    const result = resultOf(outcome, compared, [...history.notes(), ...notes]);
    return options.json ? JSON.stringify(result, undefined, 2) : answerAsText(backtestAnswer(result));
  } finally {
    bar.clear();
  }
}
