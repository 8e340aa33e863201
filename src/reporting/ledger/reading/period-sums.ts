import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { UsageRecord } from '../../../engine/usage/totals.js';
import type { Records } from '../../../store/store.js';
import { memoize } from '../memoize.js';
import { type Approves, type HourlyUsage, isApprovedBy, sumByHour } from '../rollups/hourly-usage.js';
import { COLUMN, jobRollups, ROW_WIDTH } from '../rollups/job-rollup.js';
import { contains, type Span, spanKey } from '../spans.js';
import { accountRollups, type LedgerState, storedSpans } from '../state.js';
import { mergeAccounts } from '../totals/account-totals.js';
import { hasSpan } from '../totals/closed-spans.js';
import type { Subject } from '../totals/day-totals.js';
import { firstOrderOf, pageOf } from '../totals/job-shards.js';
import { NOWHERE, SortedTotals } from '../totals/sorted-totals.js';

/** The sums of one period that are the same whoever asks. Answers share them, and so must not change them. */
export class PeriodSums {
  /** The stored spans that still have job rows, in order of time. */
  readonly spansWithJobs: Span[];

  constructor(
    readonly records: Records,
    readonly state: LedgerState,
    readonly period: Span,
    readonly pendingUsage: () => Promise<HourlyUsage>,
  ) {
    this.spansWithJobs = storedSpans(state, period)
      .filter(({ from }) => from >= state.jobsFrom)
      .sort((a, b) => a.from - b.from);
  }

  readonly accounts = memoize(async () => {
    const merged = await mergeAccounts(this.records, this.state, this.period);
    for (const { accounts } of (await this.pendingUsage()).hours.values()) merged.rollup.merge(accounts.toStored());
    return { ...merged, rows: merged.rollup.rows() };
  });

  /** The job rows that are pending, or in a span that has no stored totals. */
  readonly openPages = memoize(async (): Promise<Float64Array[]> => {
    const { records, state } = this;
    const pages = [...(await this.pendingUsage()).hours.values()].map(({ jobs, accounts }, at, { length }) => {
      const cells = new Float64Array(jobs.length * ROW_WIDTH);
      for (const [at, row] of jobs.entries()) cells.set(row, at * ROW_WIDTH);
      return pageOf(cells, accounts.toStored().ids, (at - length) * 2 ** 32);
    });
    const accounts = await this.accounts();
    for (const span of this.spansWithJobs.filter((span) => !hasSpan(state.ranked, span))) {
      const ids = accounts.ids.get(spanKey(span)) ?? (await accountRollups.get(records, spanKey(span)))?.ids;
      if (ids) pages.push(pageOf(await jobRollups.get(records, spanKey(span)), ids, firstOrderOf(span)));
      await yieldToEventLoop();
    }
    return pages;
  });

  readonly openTotals = memoize(async (of: Subject): Promise<SortedTotals> => {
    const parts: SortedTotals[] = [];
    for (const page of await this.openPages()) {
      parts.push(SortedTotals.ofPage(page, COLUMN[of], NOWHERE));
      await yieldToEventLoop();
    }
    return SortedTotals.sum(parts);
  });
}

/** Enough for /metrics, the default week, and a report that compares a period with the one before. */
const PERIODS_KEPT = 4;

// A large fleet's pending usage is one array from a checkpoint to the next, and its sums are let go with it.
const kept = new WeakMap<readonly UsageRecord[], Map<string, PeriodSums>>();

/** Gives the sums of an earlier answer if the pending usage, its approvals and the ledger are as they were. */
export function periodSums(
  { records, state, period }: Pick<PeriodSums, 'records' | 'state' | 'period'>,
  pending: readonly UsageRecord[],
  approves: Approves | undefined,
): PeriodSums {
  const inPeriod = pending.filter(({ hour }) => contains(period, hour));
  const approved = inPeriod.map((usageRecord) => Number(isApprovedBy(approves, usageRecord)));
  const key = [state.revision, period.from, period.to, approved.join('')].join();
  const known = kept.get(pending) ?? new Map<string, PeriodSums>();
  const pendingUsage = memoize(() => sumByHour(inPeriod, approves));
  const sums = known.get(key) ?? new PeriodSums(records, state, period, pendingUsage);
  known.delete(key);
  kept.set(pending, new Map([...known, [key, sums] as const].slice(-PERIODS_KEPT)));
  return sums;
}
