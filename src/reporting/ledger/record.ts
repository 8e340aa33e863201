import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { measuredHours } from '../../engine/usage/totals.js';
import type { Sealed } from '../../engine/views.js';
import type { Change, Records } from '../../store/store.js';
import { describeError } from '../../util/errors.js';
import { DAY, WEEK } from '../../util/time.js';
import { addToBaseline, emptyBaseline, readBaselineFile } from './baseline.js';
import type { LedgerConfig } from './config.js';
import { creditFixes } from './credit/credit.js';
import { coverLive, putCoverage, readCoverage } from './history/coverage.js';
import { dropOldJobs, storeBriefs, storeEndedJobs } from './job-records.js';
import { addToHistograms } from './record-histograms.js';
import { addToStored } from './rollups/add-to-stored.js';
import { jobHistograms } from './rollups/histograms.js';
import { type Approves, briefIn, type HourlyUsage, type HourOfUsage, sumByHour } from './rollups/hourly-usage.js';
import { addJobRows, jobRollups } from './rollups/job-rollup.js';
import { addToLifetime, retireTeams } from './rollups/lifetime.js';
import { fleetRollup } from './rollups/rollup.js';
import { slicedHistograms } from './rollups/slices.js';
import { contains, dayAt, hourAt, KEEP_HOURS_FOR, type Span, spanKey, startOfDay, startOfHour } from './spans.js';
import { accountRollups, fleetRollups, noteSpan, putState, readState, retentionTime } from './state.js';
import { addToAccountTotals } from './totals/account-totals.js';
import { dropDayOfJobs, outdateRankingTotals } from './totals/day-totals.js';
import { dropUnwantedTotals, makeMissingTotals } from './totals/upkeep.js';
import { type LedgerWrite, Transaction } from './transaction.js';

/**
 * Returns the changes that add sealed usage, which late reports can no longer change. The caller commits them together
 * with the engine's snapshot that no longer contains `sealed`, so that every hour is recorded exactly once. `until` is
 * a time before which the engine has nothing left to seal.
 */
export function recordSealed(
  records: Records,
  sealed: Sealed & { until?: number },
  config: LedgerConfig,
  now: number,
  approves?: Approves,
): Promise<Change[]> {
  return writeLedger(records, config, now, async (write) => {
    await coverLive(write.coverage, sealed.usageRecords, sealed.until);
    const usage = await sumByHour(sealed.usageRecords, approves);
    const days = write.state.days.length;
    await addUsage(write, usage);
    await addToRunningTotals(write, usage);
    if (write.state.days.length > days) await retireTeams(write);
    await addToHistograms(write, sealed.finishedJobs, usage);
    await storeEndedJobs(write, sealed.finishedJobs);

    const { usageRecords, gains } = await creditFixes(write, now);
    const credits = await sumByHour(usageRecords, approves);
    await addUsage(write, credits);
    await addToRunningTotals(write, await sumByHour(gains));
    await makeMissingTotals(write, now);
  });
}

/** The ledger's only writer. Runs `add`, and drops what is past retention. */
export async function writeLedger(
  records: Records,
  config: LedgerConfig,
  now: number,
  add: (write: LedgerWrite) => Promise<void>,
): Promise<Change[]> {
  const transaction = new Transaction(records);
  const state = await readState(transaction);
  const retainedAt = retentionTime(state, now);
  const retention = {
    day: startOfDay(retainedAt - config.keepDaysFor),
    hour: startOfHour(retainedAt - KEEP_HOURS_FOR),
  };
  const write = { transaction, state, retention, coverage: await readCoverage(transaction, state) };
  const oldestJobDay = startOfDay(retainedAt - config.keepJobsFor);
  state.retainedAt = retainedAt;
  state.revision++;

  await add(write);
  await dropOldJobs(write, oldestJobDay, config.maxJobs);
  // A day that has lost some of its jobs is no longer ranked, unless it is today.
  const firstCompleteDay = Math.min(startOfDay(now), Math.ceil((state.forgottenUntil ?? 0) / DAY) * DAY);
  dropOldSpans(write, Math.max(oldestJobDay, firstCompleteDay));
  dropUnwantedTotals(write, now);
  importBaseline(write, config.baselineFile);
  transaction.write(putState(state), putCoverage(write.coverage, retention.day));
  return transaction.changes();
}

/** Adds to what counts from the service's first start: the counters in /metrics, and the first week. */
export async function addToRunningTotals(write: LedgerWrite, { hours }: HourlyUsage): Promise<void> {
  for (const [hour, added] of [...hours].sort(([a], [b]) => a - b)) {
    await addToLifetime(write.transaction, added);
    if (hour >= write.retention.day) await recordFirstWeek(write, hour, added);
  }
}

export async function addUsage(write: LedgerWrite, usage: HourlyUsage): Promise<void> {
  const { transaction, state, retention } = write;
  const newJobs = new Set<number>();
  for (const [hour, added] of [...usage.hours].sort(([a], [b]) => a - b)) {
    if (hour < retention.day) continue;
    state.firstHour = Math.min(hour, state.firstHour ?? hour);
    for (const job of await addToSpan(write, dayAt(hour), added)) newJobs.add(job);
    if (hour >= retention.hour) await addToSpan(write, hourAt(hour), added);
  }
  await addToAccountTotals(write, usage);
  await storeBriefs(transaction, [...newJobs], (job) => briefIn(usage, job));
}

/** Returns the jobs that are new to the span. */
async function addToSpan(write: LedgerWrite, span: Span, added: HourOfUsage): Promise<number[]> {
  const { transaction, state } = write;
  const key = spanKey(span);
  noteSpan(state, span);
  const fleet = fleetRollup(await fleetRollups.get(transaction, key));
  fleet.merge(added.fleet.toStored());
  transaction.write(fleetRollups.put(key, fleet.toStored()));
  const accountRows = await addToStored(transaction, accountRollups, key, [added.accounts]);
  if (span.from < state.jobsFrom || added.jobs.length === 0) return [];

  outdateRankingTotals(write, span);
  const { cells, newJobs } = await addJobRows(await jobRollups.get(transaction, key), added.jobs, accountRows);
  transaction.write(jobRollups.put(key, cells));
  await yieldToEventLoop();
  return newJobs;
}

function dropOldSpans(write: LedgerWrite, oldestJobDay: number): void {
  const { transaction, state, retention } = write;
  const jobsFrom = Math.max(state.jobsFrom, oldestJobDay);
  for (const day of state.days)
    if (day >= state.jobsFrom && day < Math.max(jobsFrom, retention.day)) dropDayOfJobs(write, dayAt(day));
  state.jobsFrom = jobsFrom;

  const expired = [
    ...state.days.filter((day) => day < retention.day).map(dayAt),
    ...state.hours.filter((hour) => hour < retention.hour).map(hourAt),
  ];
  for (const key of expired.map(spanKey))
    transaction.write(
      ...[fleetRollups, accountRollups, jobRollups, jobHistograms, slicedHistograms].map((table) => table.remove(key)),
    );
  state.days = state.days.filter((day) => day >= retention.day);
  state.hours = state.hours.filter((hour) => hour >= retention.hour);
  if (state.firstHour !== undefined) state.firstHour = Math.max(state.firstHour, retention.day);
}

/** The first week is the default baseline. It starts with the first measured job, so that setting up does not count. */
async function recordFirstWeek({ state }: LedgerWrite, hour: number, added: HourOfUsage): Promise<void> {
  if (added.fleet.rows().some(({ use, totals }) => use === 'held' && measuredHours(totals) > 0))
    state.firstWeek ??= emptyBaseline({ from: hour, to: hour + WEEK });
  const { firstWeek } = state;
  if (firstWeek && contains(firstWeek, hour))
    await added.accounts.eachRow(({ team, totals }) => addToBaseline(firstWeek, team, totals));
}

/** A bad file must not stop usage from being recorded: the last good baseline stays, and reports say what is wrong. */
function importBaseline({ state }: LedgerWrite, path: string | undefined): void {
  try {
    state.imported = path === undefined ? state.history : readBaselineFile(path);
    state.importProblem = undefined;
  } catch (error) {
    state.imported ??= state.history;
    state.importProblem = describeError(error);
  }
}
