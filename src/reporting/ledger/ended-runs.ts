import type { JobSummary } from '../../engine/views.js';
import { readEndedJob } from './job-records.js';
import type { LedgerSources } from './reading/period-reader.js';
import { inScope, type Scope } from './reading/scope.js';
import { fingerprint } from './rollups/fingerprint.js';
import { COLUMN, jobRollups, ROW_WIDTH } from './rollups/job-rollup.js';
import { accountRollup } from './rollups/rollup.js';
import { contains, dayAt, overlap, type Span, spanKey } from './spans.js';
import { accountRollups, readState } from './state.js';
import { inBatches } from './steps.js';

export type EndedRun = JobSummary & { endedAt: number };

export interface RunSearch {
  isOwner(job: { user?: string; team?: string }): boolean;
  workload?: string;
  scope?: Scope;
  /** When the runs ended. The default is as far back as jobs are kept. */
  period?: Span;
  most: number;
}

const EVER: Span = { from: 0, to: Number.POSITIVE_INFINITY };

/** The fingerprints of the wanted jobs that held a GPU on one day. */
async function jobsOn({ records }: LedgerSources, day: Span, { isOwner, workload }: RunSearch): Promise<Set<number>> {
  const jobs = new Set<number>();
  const accounts = accountRollup(await accountRollups.get(records, spanKey(day))).rows();
  const isOwned = accounts.map(({ user, team }) => isOwner({ user: user || undefined, team: team || undefined }));
  if (!isOwned.includes(true)) return jobs;
  const wanted = workload === undefined ? undefined : fingerprint(workload);
  const cells = await jobRollups.get(records, spanKey(day));
  for (let at = 0; at < cells.length; at += ROW_WIDTH) {
    if (isOwned[cells[at + COLUMN.account] ?? -1] && (wanted === undefined || wanted === cells[at + COLUMN.workload]))
      jobs.add(cells[at + COLUMN.job] ?? 0);
  }
  return jobs;
}

/**
 * The latest runs that have ended, newest first. The daily job rollups serve as the index: days are read from the
 * last one backwards, until enough runs are found.
 */
export async function endedRuns(sources: LedgerSources, search: RunSearch): Promise<EndedRun[]> {
  const { isOwner, workload, scope = {}, period = EVER, most } = search;
  const found = new Map<string, EndedRun>();
  const add = (jobs: readonly (JobSummary | undefined)[]): void => {
    for (const job of jobs) {
      if (job?.endedAt === undefined || !contains(period, job.endedAt) || !isOwner(job)) continue;
      if ((workload ?? job.workload) === job.workload && inScope(scope, job))
        found.set(job.key, { ...job, endedAt: job.endedAt });
    }
  };
  add(await sources.fleet.justEndedJobs(isOwner));

  const { days, jobsFrom } = await readState(sources.records);
  const read = new Set<number>();
  // A run that ended at the period's first moment has all its hours on the day before.
  const searched = days
    .map(dayAt)
    .filter((day) => day.from >= jobsFrom && overlap(day, { ...period, from: period.from - 1 }) > 0);
  for (const day of searched.sort((a, b) => b.from - a.from)) {
    if ([...found.values()].filter(({ endedAt }) => endedAt > day.to).length >= most) break;
    const unread = [...(await jobsOn(sources, day, search))].filter((job) => !read.has(job));
    for (const job of unread) read.add(job);
    add(await inBatches(unread, (job) => readEndedJob(sources.records, job)));
  }
  return [...found.values()].sort((a, b) => b.endedAt - a.endedAt || (a.key < b.key ? 1 : -1)).slice(0, most);
}
