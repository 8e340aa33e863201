import { firstOpenMinuteAt } from '../../../engine/usage/usage-records.js';
import type { JobSummary } from '../../../engine/views.js';
import { readPointer } from '../../../store/snapshot.js';
import type { Change, Records, Store } from '../../../store/store.js';
import { Table, unpack } from '../../../store/table.js';
import { HOUR, MINUTE } from '../../../util/time.js';
import { addToBaseline, emptyBaseline } from '../baseline.js';
import type { LedgerConfig } from '../config.js';
import { readEndedJob, storeEndedJobs } from '../job-records.js';
import { addToRunningTotals, addUsage, writeLedger } from '../record.js';
import { addToHistograms } from '../record-histograms.js';
import { fingerprint, keyPart } from '../rollups/fingerprint.js';
import { type Approves, sumByHour } from '../rollups/hourly-usage.js';
import { contains, overlap, type Span, startOfDay } from '../spans.js';
import { readState } from '../state.js';
import { inBatches } from '../steps.js';
import type { LedgerWrite } from '../transaction.js';
import type { HistoryBatch, HistoryPart, UnfinishedJob } from './batch.js';
import { cover, coveredSpans, readCoverage } from './coverage.js';

/** What the ledger can take of one cluster's history: the time in `open` that is not `covered`. */
export interface Vacancy {
  open: Span;
  covered: Span[];
  liveFrom?: number;
  /** Where the last import got to, and the jobs that were running then. */
  resume?: { at: number; jobs: UnfinishedJob[] };
}

export type HistoryStore = Records & Pick<Store, 'readLog'>;

/** By the `keyPart` of a cluster. */
const resumePoints = new Table<NonNullable<Vacancy['resume']>>('ledger-resume');

/** The first minute that the service may yet record itself, from its snapshot, its log, or reports still to come. */
async function firstLiveMinute(store: HistoryStore, now: number): Promise<number> {
  const pointer = await readPointer(store);
  // A snapshot's core can be a little behind the time at which it was taken.
  if (pointer) return firstOpenMinuteAt(pointer.at - HOUR) * MINUTE;
  const [first] = await store.readLog(undefined, 1);
  return firstOpenMinuteAt(first ? unpack<{ receivedAt: number }>(first.value).receivedAt : now) * MINUTE;
}

export async function readVacancy(
  store: HistoryStore,
  cluster: string,
  config: LedgerConfig,
  now: number,
): Promise<Vacancy> {
  const coverage = await readCoverage(store, await readState(store));
  const to = coverage.sealedUntil ?? (await firstLiveMinute(store, now));
  return {
    open: { from: startOfDay(now - config.keepDaysFor), to },
    covered: coveredSpans(coverage, cluster),
    liveFrom: coverage.liveFrom,
    resume: await resumePoints.get(store, keyPart(cluster)),
  };
}

/** All that was imported from before the service's own records is the baseline, since nobody had been told then. */
function extendBaseline({ state }: LedgerWrite, { from, to, usageRecords }: HistoryPart): void {
  for (const { use, job, totals } of usageRecords) {
    if (use !== 'held') continue;
    state.history ??= emptyBaseline({ from, to });
    Object.assign(state.history, { from: Math.min(from, state.history.from), to: Math.max(to, state.history.to) });
    addToBaseline(state.history, job?.team ?? '', totals);
  }
}

/** Leaves out a job whose end the service saw for itself. */
async function unknownJobs(records: Records, jobs: JobSummary[]): Promise<JobSummary[]> {
  const stored = await inBatches(jobs, ({ key }) => readEndedJob(records, fingerprint(key)));
  return jobs.filter((_, at) => !stored[at]);
}

/**
 * Returns the changes that add a batch of history, and the parts that they add. A part is refused if the ledger has
 * any of its minutes, or the service may yet record one. Only the holder of the lease may commit the changes.
 */
export async function recordHistory(
  store: HistoryStore,
  { cluster, parts, unfinished }: HistoryBatch,
  config: LedgerConfig,
  now: number,
  approves?: Approves,
): Promise<{ changes: Change[]; taken: Span[] }> {
  const { open } = await readVacancy(store, cluster, config, now);
  const taken: HistoryPart[] = [];
  const changes = await writeLedger(store, config, now, async (write) => {
    const { transaction, coverage } = write;
    for (const part of parts) {
      const isCovered = coveredSpans(coverage, cluster).some((span) => overlap(span, part) > 0);
      if (isCovered || !contains(open, part.from) || part.to > open.to) continue;
      cover(coverage, cluster, part);
      taken.push(part);
    }
    const last = parts.at(-1);
    if (last && taken.includes(last))
      transaction.write(resumePoints.put(keyPart(cluster), { at: last.to, jobs: unfinished }));

    const isEarlier = ({ from }: Span): boolean => from < (coverage.liveFrom ?? Number.POSITIVE_INFINITY);
    for (const part of taken.filter(isEarlier)) extendBaseline(write, part);
    // Months added to a counter at once would show as a spike today, so only an outage's hours reach the counters.
    const missed = taken.flatMap((part) => (isEarlier(part) ? [] : part.usageRecords));
    await addToRunningTotals(write, await sumByHour(missed));

    const usage = await sumByHour(
      taken.flatMap(({ usageRecords }) => usageRecords),
      approves,
    );
    const jobs = await unknownJobs(
      transaction,
      taken.flatMap(({ finishedJobs }) => finishedJobs),
    );
    await addUsage(write, usage);
    await addToHistograms(write, jobs, usage);
    await storeEndedJobs(write, jobs, taken.every(isEarlier));
  });
  return { changes, taken: taken.map(({ from, to }) => ({ from, to })) };
}
