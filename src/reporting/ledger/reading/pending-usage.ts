import type { UsageRecord } from '../../../engine/usage/totals.js';
import { type Approves, type HourlyUsage, isApprovedBy, sumByHour } from '../rollups/hourly-usage.js';

interface Summed {
  usageRecords: readonly UsageRecord[];
  approvals: boolean[];
  usage: Promise<HourlyUsage>;
}

/** By the first of the records, so that a sum goes when they do. */
const sums = new WeakMap<UsageRecord, Summed>();

const areSame = <Item>(a: readonly Item[], b: readonly Item[]): boolean =>
  a.length === b.length && a.every((item, at) => item === b[at]);

/**
 * A large fleet's view gives the very same records from one checkpoint to the next, so they are summed once for all
 * the questions and scrapes of that time, unless an exemption changes. Nothing may add to the result.
 */
export function sumPending(usageRecords: readonly UsageRecord[], approves?: Approves): Promise<HourlyUsage> {
  const [first] = usageRecords;
  const approvals = usageRecords.map((usageRecord) => isApprovedBy(approves, usageRecord));
  const known = first && sums.get(first);
  if (known && areSame(known.usageRecords, usageRecords) && areSame(known.approvals, approvals)) return known.usage;
  const usage = sumByHour(usageRecords, approves);
  if (first) sums.set(first, { usageRecords, approvals, usage });
  return usage;
}
