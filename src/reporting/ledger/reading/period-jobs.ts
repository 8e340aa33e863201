import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Records } from '../../../store/store.js';
import { DAY } from '../../../util/time.js';
import { memoize } from '../memoize.js';
import type { HourlyUsage } from '../rollups/hourly-usage.js';
import { COLUMN, jobRollups, ROW_WIDTH } from '../rollups/job-rollup.js';
import type { AccountRow } from '../rollups/rollup.js';
import { dayAt, isDay, isWithin, type Span, spanKey } from '../spans.js';
import { accountRollups, type LedgerState, storedSpans } from '../state.js';
import { inBatches } from '../steps.js';
import type { MergedAccounts } from '../totals/account-totals.js';
import { hasSpan } from '../totals/closed-spans.js';
import { RANGES, readDayTotals, type Subject } from '../totals/day-totals.js';
import { firstOrderOf, jobShards, PAGE_COLUMN, pageOf, shardKey } from '../totals/job-shards.js';
import { NOWHERE, type Place, SortedTotals } from '../totals/sorted-totals.js';
import { type RangeTotals, readWindowTotals } from '../totals/window-totals.js';

/** A shard and a day make one number, as `shard * DAYS_IN_PLACE + day`. */
const DAYS_IN_PLACE = 2 ** 16;

/** Reads the job rows of one period: whole for the spans that have no totals, and by place for the closed days. */
export class PeriodJobs {
  private readonly openSpans: Span[];
  /** The days that have shards, counted from 1970. */
  readonly closedDays: number[];

  constructor(
    private readonly records: Records,
    private readonly state: LedgerState,
    private readonly period: Span,
    readonly accounts: MergedAccounts & { rows: AccountRow[] },
    private readonly pendingUsage: HourlyUsage,
  ) {
    const spans = storedSpans(state, period)
      .filter(({ from }) => from >= state.jobsFrom)
      .sort((a, b) => a.from - b.from);
    this.openSpans = spans.filter((span) => !hasSpan(state.ranked, span));
    this.closedDays = spans.filter((span) => hasSpan(state.ranked, span)).map(({ from }) => from / DAY);
  }

  /**
   * The rows at `places`, and before or after them, as in time, those that have no totals. They come shard by shard,
   * which keeps one owner's sums in the CPU's cache.
   */
  async pagesAt(places: readonly Place[]): Promise<Float64Array[]> {
    const wanted = new Set<number>();
    for (const { shard, first, last } of places)
      for (const day of this.closedDays) if (day >= first && day <= last) wanted.add(shard * DAYS_IN_PLACE + day);
    const closed = await inBatches(
      [...wanted].sort((a, b) => a - b),
      this.shardPage,
    );
    const open = await this.openPages();
    const firstClosed = firstOrderOf(dayAt(Math.min(DAYS_IN_PLACE, ...this.closedDays) * DAY));
    const isEarlier = (page: Float64Array): boolean => (page[PAGE_COLUMN.order] ?? 0) < firstClosed;
    return [...open.filter(isEarlier), ...closed, ...open.filter((page) => !isEarlier(page))];
  }

  /** For each range of fingerprints, totals that together cover the period, or undefined if some are gone. */
  async *totals(of: Subject): AsyncIterable<RangeTotals | undefined> {
    const { records, state, period } = this;
    const closed = this.closedDays.map((day) => dayAt(day * DAY));
    const window = state.ranked.find((span) => !isDay(span) && span.from === period.from && isWithin(span, period));
    const days = closed.filter((day) => window && isWithin(day, window));
    const laterDays = closed.filter((day) => !days.includes(day));
    const open: SortedTotals[] = [];
    for (const page of await this.openPages()) {
      open.push(SortedTotals.ofPage(page, COLUMN[of], NOWHERE));
      await yieldToEventLoop();
    }
    for (const range of RANGES) {
      const stored = await readDayTotals(records, laterDays, of, range);
      if (!stored) return yield undefined;
      const later = SortedTotals.sum([...stored, ...open.map((totals) => totals.between(range))]);
      yield window
        ? readWindowTotals(records, { window, days }, of, range, later)
        : { parts: [later], rest: { wasted: 0, recoverable: 0 } };
      await yieldToEventLoop();
    }
  }

  private readonly shardPage = memoize((place: number) =>
    jobShards.get(this.records, shardKey(dayAt((place % DAYS_IN_PLACE) * DAY), Math.floor(place / DAYS_IN_PLACE))),
  );

  private readonly openPages = memoize(async (): Promise<Float64Array[]> => {
    const { records, accounts } = this;
    const pages = [...this.pendingUsage.hours.values()].map(({ jobs, accounts }, at, { length }) => {
      const cells = new Float64Array(jobs.length * ROW_WIDTH);
      for (const [at, row] of jobs.entries()) cells.set(row, at * ROW_WIDTH);
      return pageOf(cells, accounts.toStored().ids, (at - length) * 2 ** 32);
    });
    for (const span of this.openSpans) {
      const ids = accounts.ids.get(spanKey(span)) ?? (await accountRollups.get(records, spanKey(span)))?.ids;
      if (ids) pages.push(pageOf(await jobRollups.get(records, spanKey(span)), ids, firstOrderOf(span)));
      await yieldToEventLoop();
    }
    return pages;
  });
}
