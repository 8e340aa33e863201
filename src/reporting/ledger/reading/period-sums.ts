import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { UsageRecord } from '../../../engine/usage/totals.js';
import type { Records } from '../../../store/store.js';
import { DAY } from '../../../util/time.js';
import { memoize } from '../memoize.js';
import { type Approves, type HourlyUsage, isApprovedBy, sumByHour } from '../rollups/hourly-usage.js';
import { COLUMN, jobRollups, ROW_WIDTH } from '../rollups/job-rollup.js';
import { contains, dayAt, isDay, isWithin, type Span, spanKey } from '../spans.js';
import { accountRollups, type LedgerState, storedSpans } from '../state.js';
import { mergeAccounts } from '../totals/account-totals.js';
import { hasSpan } from '../totals/closed-spans.js';
import { RANGES, readDayTotals, type Subject } from '../totals/day-totals.js';
import { firstOrderOf, pageOf } from '../totals/job-shards.js';
import { type Measure, NOWHERE, SortedTotals } from '../totals/sorted-totals.js';
import { type RangeTotals, readWindowTotals } from '../totals/window-totals.js';
import { shortlist } from './shortlist.js';

/** The sums of one period that are the same whoever asks. Answers share them, and so must not change them. */
export class PeriodSums {
  /** The stored spans that still have job rows, in order of time. */
  private readonly spansWithJobs: Span[];
  /** The days that have shards, counted from 1970. */
  readonly closedDays: number[];

  constructor(
    readonly records: Records,
    readonly state: LedgerState,
    readonly period: Span,
    readonly pendingUsage: () => Promise<HourlyUsage>,
  ) {
    this.spansWithJobs = storedSpans(state, period)
      .filter(({ from }) => from >= state.jobsFrom)
      .sort((a, b) => a.from - b.from);
    this.closedDays = this.spansWithJobs.filter((span) => hasSpan(state.ranked, span)).map(({ from }) => from / DAY);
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

  readonly shortlist = memoize((of: Subject) => memoize((by: Measure) => shortlist(this.totals(of), by)));

  /** For each range of fingerprints, totals that together cover the period, or undefined if some are gone. */
  private async *totals(of: Subject): AsyncIterable<RangeTotals | undefined> {
    const { records, state, period } = this;
    const closed = this.closedDays.map((day) => dayAt(day * DAY));
    const window = state.ranked.find((span) => !isDay(span) && span.from === period.from && isWithin(span, period));
    const days = closed.filter((day) => window && isWithin(day, window));
    const laterDays = closed.filter((day) => !days.includes(day));
    const open = await this.openTotals(of);
    for (const range of RANGES) {
      const stored = await readDayTotals(records, laterDays, of, range);
      if (!stored) return yield undefined;
      const later = SortedTotals.sum([...stored, open.between(range)]);
      yield window
        ? readWindowTotals(records, { window, days }, of, range, later)
        : { parts: [later], rest: { wasted: 0, recoverable: 0 } };
      await yieldToEventLoop();
    }
  }

  private readonly openTotals = memoize(async (of: Subject): Promise<SortedTotals> => {
    const parts: SortedTotals[] = [];
    for (const page of await this.openPages()) {
      parts.push(SortedTotals.ofPage(page, COLUMN[of], NOWHERE));
      await yieldToEventLoop();
    }
    return SortedTotals.sum(parts);
  });
}

/** Enough for /metrics, the usual periods, and a report that compares a period with the one before. */
const PERIODS_KEPT = 5;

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
