import { DAY } from '../../../util/time.js';
import { memoize } from '../memoize.js';
import { dayAt } from '../spans.js';
import { inBatches } from '../steps.js';
import { firstOrderOf, jobShards, PAGE_COLUMN, shardKey } from '../totals/job-shards.js';
import type { Place } from '../totals/sorted-totals.js';
import type { PeriodSums } from './period-sums.js';

/** A shard and a day make one number, as `shard * DAYS_IN_PLACE + day`. */
const DAYS_IN_PLACE = 2 ** 16;

/** Reads the job rows of one period: whole for the spans that have no totals, and by place for the closed days. */
export class PeriodJobs {
  constructor(readonly sums: PeriodSums) {}

  /**
   * The rows at `places`, and before or after them, as in time, those that have no totals. They come shard by shard,
   * which keeps one owner's sums in the CPU's cache.
   */
  async pagesAt(places: readonly Place[]): Promise<Float64Array[]> {
    const { closedDays } = this.sums;
    const wanted = new Set<number>();
    for (const { shard, first, last } of places)
      for (const day of closedDays) if (day >= first && day <= last) wanted.add(shard * DAYS_IN_PLACE + day);
    const closed = await inBatches(
      [...wanted].sort((a, b) => a - b),
      this.shardPage,
    );
    const open = await this.sums.openPages();
    const firstClosed = firstOrderOf(dayAt(Math.min(DAYS_IN_PLACE, ...closedDays) * DAY));
    const isEarlier = (page: Float64Array): boolean => (page[PAGE_COLUMN.order] ?? 0) < firstClosed;
    return [...open.filter(isEarlier), ...closed, ...open.filter((page) => !isEarlier(page))];
  }

  private readonly shardPage = memoize((place: number) =>
    jobShards.get(this.sums.records, shardKey(dayAt((place % DAYS_IN_PLACE) * DAY), Math.floor(place / DAYS_IN_PLACE))),
  );
}
