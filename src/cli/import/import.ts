import { NO_RULES } from '../../engine/replay.js';
import { cacheActivityOfWholeFleet } from '../../engine/telemetry/activity-cache.js';
import { nameApart } from '../../hardware/cards.js';
import type { PrometheusSource } from '../../inputs/config.js';
import { readHistoryInThread } from '../../inputs/prometheus/history-in-thread.js';
import { PartialAnswers } from '../../inputs/prometheus/partial.js';
import { loadEvaluator } from '../../inputs/rule-files/load.js';
import { askAccounting } from '../../inputs/slurm/accounting.js';
import type { AccountedJob } from '../../inputs/slurm/saved.js';
import { holesIn } from '../../reporting/ledger/history/coverage.js';
import { loadPrices } from '../../reporting/ledger/prices.js';
import type { Span } from '../../reporting/ledger/spans.js';
import { formatDateTime, parsePeriod } from '../../reporting/queries/period.js';
import { type Config, loadConfig } from '../../server/config.js';
import { type HistoryLedger, Imported, importHole } from '../../server/history/import-hole.js';
import { describeError, UserError } from '../../util/errors.js';
import { formatDuration, formatPercent } from '../../util/format.js';
import { groupBy } from '../../util/statistics.js';
import { roomForThreads } from '../../util/threads/threads.js';
import { HOUR, scaledClock } from '../../util/time.js';
import { ProgressBar } from '../progress-bar.js';
import { prometheusSources } from '../prometheus-sources.js';
import type { ServiceOptions } from '../reports/service-client.js';
import { readSacctFile } from '../sacct-file.js';
import { AnyLedger } from './ledgers.js';
import { describeImport, lengthOf, type Plan } from './result.js';

interface ImportOptions extends ServiceOptions {
  prometheus?: string;
  cluster?: string;
  /** A file, or false for no accounting at all. */
  sacct?: string | false;
  ownerLabel?: string;
  teamLabel?: string;
  causes: boolean;
  dryRun?: boolean;
}

/** A shorter hole is read sooner than a thread would start and warm up. */
const LEAST_HOLE_FOR_THREAD = 12 * HOUR;

/** `--prometheus` names no cluster, and history under a wrong name would be counted beside the same hours' right one. */
function sourcesByCluster(config: Config, { prometheus, cluster }: ImportOptions): Map<string, PrometheusSource[]> {
  const sources = prometheusSources(config, prometheus);
  if (prometheus === undefined) {
    const chosen = sources.filter((source) => source.cluster === (cluster ?? source.cluster));
    if (chosen.length === 0) throw new UserError(`sources.prometheus has no cluster ${cluster}; add --prometheus URL`);
    return groupBy(chosen, (source) => source.cluster);
  }
  const named = new Set(
    [...config.schedulers, ...config.sources.prometheus, ...config.sources.exporters].map((it) => it.cluster),
  );
  if (cluster === undefined && named.size > 1)
    throw new UserError(`say with --cluster whose history this is: ${[...named].join(', ')}`);
  const [only = 'default'] = named;
  return new Map([[cluster ?? only, sources.map((source) => ({ ...source, cluster: cluster ?? only }))]]);
}

/** The `import` command: adds Prometheus history to the ledger, wherever the ledger lacks it. */
export async function importHistory(word: string, options: ImportOptions, env: NodeJS.ProcessEnv): Promise<void> {
  const config = loadConfig(options.config);
  nameApart(loadPrices(config.ledger).apart);
  cacheActivityOfWholeFleet();
  const clock = scaledClock();
  const period = parsePeriod([word], clock.now());
  const clusters = sourcesByCluster(config, options);
  const { sacct, dryRun } = options;
  if (sacct && clusters.size > 1) throw new UserError('a --sacct file is of one cluster; name it with --cluster');
  const evaluator = options.causes ? loadEvaluator(config.rules) : NO_RULES;
  const notes: string[] = [];
  const saved = sacct ? await readSacctFile(sacct, notes) : [];
  const target = new AnyLedger(config, options, env);

  const plans: Plan[] = [];
  for (const cluster of clusters.keys()) {
    const { open, covered, liveFrom } = await target.vacancy(cluster);
    const span = { from: Math.max(period.from, open.from), to: Math.min(period.to, open.to) };
    plans.push({ cluster, span, liveFrom, holes: holesIn(span, covered) });
  }

  const [imported, partial, bar] = [new Imported(), new PartialAnswers(), new ProgressBar()];
  const all = lengthOf(plans.flatMap(({ holes }) => holes));
  let done = 0;
  const shareAt = (hole: Span, time: number): number => (done + Math.min(time, hole.to) - hole.from) / all;
  const ledgerFor = (hole: Span): HistoryLedger => ({
    vacancy: (cluster) => target.vacancy(cluster),
    async add(batch) {
      const taken = dryRun ? batch.parts : await target.add(batch);
      const until = batch.parts.at(-1)?.to ?? hole.to;
      // A log gets a line for each batch, where a terminal has the bar.
      if (!process.stderr.isTTY)
        console.error(`${formatPercent(shareAt(hole, until))}: done to ${formatDateTime(until)}`);
      return taken;
    },
  });
  const accountedIn = async (cluster: string, hole: Span): Promise<readonly AccountedJob[]> => {
    if (sacct !== undefined) return saved;
    const context = { clock, env, signal: new AbortController().signal };
    return askAccounting(config.schedulers, cluster, hole, context).catch((error: unknown) => {
      throw new UserError(`${describeError(error)}; or give its saved output as --sacct FILE, or add --no-sacct`);
    });
  };

  try {
    for (const { cluster, holes } of plans) {
      for (const hole of holes) {
        const usesThread = roomForThreads() > 1 && hole.to - hole.from >= LEAST_HOLE_FOR_THREAD;
        await importHole(cluster, hole, {
          ...{ sources: clusters.get(cluster) ?? [], evaluator, clock, env, imported, partial, grace: config.grace },
          ledger: ledgerFor(hole),
          read: usesThread ? readHistoryInThread : undefined,
          labels: { user: options.ownerLabel, team: options.teamLabel },
          accountedIn: () => accountedIn(cluster, hole),
          onTime: (time) => bar.show(shareAt(hole, time), () => formatDateTime(time)),
        });
        done += hole.to - hole.from;
      }
    }
  } catch (error) {
    if (imported.seconds === 0 || dryRun) throw error;
    const kept = `The ${formatDuration(imported.seconds)} imported so far are kept; run the same command to go on`;
    throw new UserError(`${describeError(error)}. ${kept}`);
  } finally {
    bar.clear();
  }

  const missing = partial.describe();
  if (imported.seconds > 0 || !missing)
    console.log(
      [...describeImport({ period, plans, imported, location: dryRun ? undefined : target.location }), ...notes].join(
        '\n',
      ),
    );
  if (missing)
    throw new UserError(`${missing}, so those hours were left out; run this again when all its stores answer`);
}
