import type { JobBrief } from '../../../engine/jobs/identity.js';
import { measuredHours, type UsageRecord, wastedHours } from '../../../engine/usage/totals.js';
import { insert } from '../../../util/statistics.js';
import { eachInSteps } from '../steps.js';
import { fingerprint } from './fingerprint.js';
import type { JobRow } from './job-rollup.js';
import { accountKey, accountRollup, fleetKey, fleetRollup, haveSameFleetKey } from './rollup.js';

/** One clock hour's usage records, summed into the three rollups that the ledger stores. */
export class HourOfUsage {
  readonly fleet = fleetRollup();
  readonly accounts = accountRollup();
  readonly jobs: JobRow[] = [];
  /** The records of stranded GPUs, which belong to no account's held time. */
  readonly stranded: UsageRecord[] = [];
  private last: { usageRecord: UsageRecord; row: number } | undefined;

  /** Records come node by node, so most go to the same row as the one before, and need no key. */
  addToFleet(usageRecord: UsageRecord): void {
    const { fleet, last } = this;
    if (last && haveSameFleetKey(last.usageRecord, usageRecord)) fleet.addToRow(last.row, usageRecord.totals);
    else this.last = { usageRecord, row: fleet.add(fleetKey(usageRecord), usageRecord.totals) };
  }
}

export interface HourlyUsage {
  hours: Map<number, HourOfUsage>;
  /** Each job's last record, by the fingerprint of its key. */
  jobs: Map<number, UsageRecord>;
}

/** The name and owner of a job that has usage here. */
export function briefIn({ jobs }: HourlyUsage, id: number): JobBrief | undefined {
  const usageRecord = jobs.get(id);
  return usageRecord?.job && { ...usageRecord.job, cluster: usageRecord.cluster };
}

/** Whether an exemption covers a job's waste. `cause` is the rule that led its findings, if any did. */
export type Approves = (job: Partial<JobBrief>, cause: string | undefined) => boolean;

export const isApprovedBy = (approves: Approves | undefined, { job, cluster, cause }: UsageRecord): boolean =>
  approves?.(job?.cluster === undefined ? { cluster, ...job } : job, cause) ?? false;

export async function sumByHour(usageRecords: readonly UsageRecord[], approves?: Approves): Promise<HourlyUsage> {
  const usage: HourlyUsage = { hours: new Map(), jobs: new Map() };
  await eachInSteps(usageRecords, (usageRecord) => {
    const { job, totals } = usageRecord;
    const hour = usage.hours.get(usageRecord.hour) ?? insert(usage.hours, usageRecord.hour, new HourOfUsage());
    hour.addToFleet(usageRecord);
    if (totals.stranded > 0) hour.stranded.push(usageRecord);
    if (usageRecord.use !== 'held') return;
    const account = hour.accounts.add(accountKey(usageRecord, isApprovedBy(approves, usageRecord)), totals);
    // A credit is labelled with a job, but is none of that job's time.
    if (!job || totals.wonBack) return;
    const id = fingerprint(job.key);
    usage.jobs.set(id, usageRecord);
    const workload = fingerprint(job.workload);
    hour.jobs.push([id, workload, account, wastedHours(totals), measuredHours(totals), totals.recoverable]);
  });
  return usage;
}
