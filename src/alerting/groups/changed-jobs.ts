import type { FindingChange } from '../../engine/findings/finding.js';
import type { JobSummary } from '../../engine/views.js';
import { Yielder } from '../../engine/yielder.js';
import type { LiveFleet } from '../leader.js';

/** The jobs whose findings have changed, by key. */
export type ChangedJobs = ReadonlyMap<string, JobSummary | undefined>;

/**
 * Grouping cannot be interrupted, and summaries would take most of its time, so they are made first, in turns. When
 * thousands of findings open at once, a leader would otherwise stand still for long enough to lose its lease.
 */
export async function summariseChangedJobs(core: LiveFleet, changes: readonly FindingChange[]): Promise<ChangedJobs> {
  const jobs = new Map<string, JobSummary | undefined>();
  const yielder = core.hasLargeFleet ? new Yielder() : undefined;
  for (const { finding } of changes) {
    if (finding.scope !== 'job' || jobs.has(finding.subject)) continue;
    const job = core.jobSummary(finding.subject);
    jobs.set(finding.subject, job);
    const turn = yielder?.after(job?.gpus ?? 0);
    if (turn) await turn;
  }
  return jobs;
}
