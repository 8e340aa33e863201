import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Core } from '../../engine/core.js';
import { NO_RULES, Replay } from '../../engine/replay.js';
import { heldHours, measuredHours, type UsageRecord, wastedHours } from '../../engine/usage/totals.js';
import { readHistory } from '../../inputs/prometheus/history.js';
import { PartialAnswers } from '../../inputs/prometheus/partial.js';
import { addToBaseline, baselineAsJson, emptyBaseline } from '../../reporting/ledger/baseline.js';
import { formatDays, parsePeriod } from '../../reporting/queries/period.js';
import { formatHours } from '../../reporting/render/cells.js';
import { loadConfig } from '../../server/config.js';
import { fileError, UserError } from '../../util/errors.js';
import { requireWritable } from '../../util/files/text-file.js';
import { formatPercent } from '../../util/format.js';
import { prometheusSources } from '../prometheus-sources.js';

interface BaselineOptions {
  config?: string;
  prometheus?: string;
  output?: string;
  replace?: boolean;
}

/** The `baseline` command: sums the waste in Prometheus history into a file that later reports compare with. */
export async function recordBaseline(period: string, options: BaselineOptions, env: NodeJS.ProcessEnv): Promise<void> {
  const config = loadConfig(options.config);
  const now = Date.now() / 1000;
  const asked = parsePeriod([period], now);
  const span = { from: asked.from, to: Math.min(asked.to, now) };
  const sources = prometheusSources(config, options.prometheus);
  const path = options.output ?? config.ledger.baselineFile ?? 'baseline.json';
  // The path is checked first, so that a wrong one is reported before minutes are spent on reading history.
  if (existsSync(path) && !options.replace) throw new UserError(`${path} exists; add --replace to overwrite it`);
  requireWritable(dirname(path));

  const baseline = emptyBaseline({ from: span.to, to: span.from });
  const partial = new PartialAnswers();
  let withoutJob = 0;
  const add = (usageRecords: UsageRecord[]): void => {
    for (const { use, job, totals } of usageRecords) {
      if (use === 'held') addToBaseline(baseline, job?.team ?? '', totals);
      else withoutJob += heldHours(totals);
    }
  };
  for (const [at, source] of sources.entries()) {
    const onProgress = (share: number): void => {
      if (!process.stderr.isTTY) return;
      process.stderr.clearLine(0);
      process.stderr.write(`Reading history: ${formatPercent((at + share) / sources.length)}\r`);
    };
    const core = new Core(NO_RULES, { isHistory: true });
    const replay = new Replay(core, { onSealed: ({ usageRecords }) => add(usageRecords) });
    for await (const bodies of readHistory(source, {
      ...span,
      env,
      inColumns: true,
      withoutRules: true,
      onProgress,
      onPartial: partial.add,
    }))
      await replay.feed(bodies);
    await replay.finish();
    add(await core.pendingUsage());
    baseline.from = Math.min(baseline.from, Math.max(span.from, replay.from));
    baseline.to = Math.max(baseline.to, replay.to);
  }

  const missing = partial.describe();
  if (missing) throw new UserError(`${missing}; run this again when all its stores answer, or name another period`);
  const { totals } = baseline;
  const measured = measuredHours(totals);
  if (measured <= 0 && withoutJob <= 0)
    throw new UserError(`no GPU series in ${formatDays(span)}; check the address, or name another period`);
  if (measured <= 0)
    throw new UserError(
      'the history does not say which GPUs were held by jobs (no hpc_job or pod label); leave ledger.baselineFile unset, and the first week becomes the baseline',
    );
  try {
    // A running service may read the file at any time, so it is written under another name and then renamed.
    writeFileSync(`${path}.part`, baselineAsJson(baseline));
    renameSync(`${path}.part`, path);
  } catch (error) {
    throw fileError(path, error);
  }

  const named = config.ledger.baselineFile !== undefined && resolve(config.ledger.baselineFile) === resolve(path);
  console.log(
    `${formatDays(baseline)}: jobs wasted ${formatPercent(wastedHours(totals) / measured)} of ${formatHours(measured)} measured GPU-hours, ` +
      `${formatPercent(totals.smBasis / measured)} of which had SM activity.\n` +
      `Wrote ${path}. ${named ? 'A running service takes it up within five minutes.' : 'Name it as ledger.baselineFile in the config, and restart the service; it is taken up within five minutes.'}`,
  );
}
