import type { Reading } from '../../engine/profiles/reading.js';
import type { ReportBody } from '../../engine/telemetry/report.js';
import { notesOf, openFiles } from '../../inputs/files/files.js';
import type { Poll } from '../../inputs/files/polls.js';
import { mergeByTime } from '../../inputs/files/recording.js';
import { loadEvaluator } from '../../inputs/rule-files/load.js';
import { analyseLog } from '../../offline/analyze/analysis.js';
import { loadConfig } from '../../server/config.js';
import { UserError } from '../../util/errors.js';
import { formatList } from '../../util/format.js';
import { ProgressBar } from '../progress-bar.js';
import { compare, comparisonAsText } from './compare.js';
import { parseGpus, parseInterval, parseStated } from './options.js';
import { type Judged, resultOf } from './result.js';
import { analysisAsText } from './text.js';

export interface AnalyzeOptions {
  gpus?: string;
  interval?: string;
  columns?: string;
  kind?: string;
  framework?: string;
  explain?: boolean;
  rules?: string[];
  config?: string;
  json?: boolean;
  compare?: boolean;
  /** What the job's stacks showed during the log. */
  reading?: Reading;
  /** How many of the log's first seconds the stacks showed to be the start-up. */
  startUp?: number;
}

export async function judgeLog(paths: string[], options: AnalyzeOptions): Promise<Judged> {
  const { columns, reading, startUp, explain = false, rules = [] } = options;
  const gpus = options.gpus === undefined ? undefined : parseGpus(options.gpus);
  const interval = options.interval === undefined ? undefined : parseInterval(options.interval);
  const stated = parseStated(options);
  const config = loadConfig(options.config);
  const evaluator = loadEvaluator([...config.rules, ...rules]);
  const bar = new ProgressBar();
  try {
    const { formats } = config.sources;
    const { files, recordedGpus } = await openFiles(paths, { interval, columns, formats, onBytes: bar.showBytes });
    const batches = mergeByTime<ReportBody | Poll>(files.map((file) => file.polls ?? file.batches));
    const analysis = await analyseLog(batches, recordedGpus, {
      evaluator,
      grace: config.grace,
      stated,
      gpus,
      explain,
      reading,
      startUp,
    });
    const result = resultOf(analysis, {
      format: formatList([...new Set(files.map(({ format }) => format))]),
      dated: files.every(({ dated }) => dated),
      notes: notesOf(files),
      minGpuHoursPerDay: config.notify.minGpuHoursPerDay,
      explain,
    });
    return {
      name: formatList(
        files.map(({ name }) => name),
        3,
      ),
      result,
      analysis,
    };
  } finally {
    bar.clear();
  }
}

export async function analyze(paths: string[], options: AnalyzeOptions): Promise<string> {
  if (options.compare) {
    if (paths.length !== 2)
      throw new UserError('--compare takes two logs: one from before the fix, and one from after');
    const comparison = compare(await judgeLog(paths.slice(0, 1), options), await judgeLog(paths.slice(1), options));
    return options.json ? JSON.stringify(comparison, undefined, 2) : comparisonAsText(comparison);
  }
  const { name, result, analysis } = await judgeLog(paths, options);
  if (options.json) return JSON.stringify(result, undefined, 2);
  return analysisAsText(name, result, analysis, process.stdout.columns || 100);
}
