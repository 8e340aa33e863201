import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { DAY } from '../../../util/time.js';
import { memoize } from '../memoize.js';
import { dayAt, isDay, isWithin } from '../spans.js';
import { inBatches } from '../steps.js';
import { hasSpan } from '../totals/closed-spans.js';
import { RANGES, readDayTotals, type Subject } from '../totals/day-totals.js';
import { firstOrderOf, jobShards, PAGE_COLUMN, shardKey } from '../totals/job-shards.js';
import { type Place, SortedTotals } from '../totals/sorted-totals.js';
import { type RangeTotals, readWindowTotals } from '../totals/window-totals.js';
import type { PeriodSums } from './period-sums.js';

/** A shard and a day make one number, as `shard * DAYS_IN_PLACE + day`. */
const DAYS_IN_PLACE = 2 ** 16;

/** Reads the job rows of one period: whole for the spans that have no totals, and by place for the closed days. */
export class PeriodJobs {
  /** The days that have shards, counted from 1970. */
  readonly closedDays: number[];

  constructor(readonly sums: PeriodSums) {
    const closed = sums.spansWithJobs.filter((span) => hasSpan(sums.state.ranked, span));
    this.closedDays = closed.map(({ from }) => from / DAY);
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
    const open = await this.sums.openPages();
    const firstClosed = firstOrderOf(dayAt(Math.min(DAYS_IN_PLACE, ...this.closedDays) * DAY));
    const isEarlier = (page: Float64Array): boolean => (page[PAGE_COLUMN.order] ?? 0) < firstClosed;
    return [...open.filter(isEarlier), ...closed, ...open.filter((page) => !isEarlier(page))];
  }

  /** For each range of fingerprints, totals that together cover the period, or undefined if some are gone. */
  async *totals(of: Subject): AsyncIterable<RangeTotals | undefined> {
    const { records, state, period } = this.sums;
    const closed = this.closedDays.map((day) => dayAt(day * DAY));
    const window = state.ranked.find((span) => !isDay(span) && span.from === period.from && isWithin(span, period));
    const days = closed.filter((day) => window && isWithin(day, window));
    const laterDays = closed.filter((day) => !days.includes(day));
    const open = await this.sums.openTotals(of);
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

  private readonly shardPage = memoize((place: number) =>
    jobShards.get(this.sums.records, shardKey(dayAt((place % DAYS_IN_PLACE) * DAY), Math.floor(place / DAYS_IN_PLACE))),
  );
}
