import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Records } from '../../../store/store.js';
import { DAY } from '../../../util/time.js';
import { CellTable } from '../rollups/cell-table.js';
import { COLUMN, jobRollups, ROW_WIDTH } from '../rollups/job-rollup.js';
import { accountRollup } from '../rollups/rollup.js';
import { isWithin, type Span, spanKey } from '../spans.js';
import { accountRollups } from '../state.js';
import type { LedgerWrite } from '../transaction.js';
import { isSameSpan, totalsKey } from './closed-spans.js';
import { firstOrderOf, jobShards, pageOf, SHARDS, shardKey, shardOf, splitPage } from './job-shards.js';
import { SortedTotals } from './sorted-totals.js';

export const SUBJECTS = ['job', 'workload'] as const;
export type Subject = (typeof SUBJECTS)[number];

/** Totals are stored, read and added one range of fingerprints at a time, which bounds memory and pauses. */
export const RANGES = Array.from({ length: 16 }, (_, at) => ({ at, low: at * 2 ** 49, high: (at + 1) * 2 ** 49 }));
export type Range = (typeof RANGES)[number];

/** The totals of each day and window in the state's `ranked`. A day that is among those has its shards too. */
export const rankingTotals = new CellTable('ledger-ranking-totals');

export const totalsKeyOf = (span: Span, of: Subject, { at }: Range): string => `${totalsKey(span)}/${of}/${at}`;

/** Undefined if the totals of a day are gone, because a write has outdated them since the state was read. */
export async function readDayTotals(
  records: Records,
  days: readonly Span[],
  of: Subject,
  range: Range,
): Promise<SortedTotals[] | undefined> {
  const stored = await Promise.all(days.map((day) => rankingTotals.get(records, totalsKeyOf(day, of, range))));
  return stored.every(({ length }) => length > 0) ? stored.map((cells) => new SortedTotals(cells)) : undefined;
}

/** A day only gains rows, so writing its shards again leaves none of the old ones. */
async function storeShards({ transaction }: LedgerWrite, day: Span): Promise<Float64Array[]> {
  const accounts = await accountRollups.get(transaction, spanKey(day));
  if (!accounts) return [];
  const shards: number[] = [];
  await accountRollup(accounts).eachRow((row) => shards.push(shardOf(row)));
  const cells = await jobRollups.get(transaction, spanKey(day));
  const shardOfRow = (row: number): number => shards[cells[row * ROW_WIDTH + COLUMN.account] as number] ?? 0;
  const pages = splitPage(pageOf(cells, accounts.ids, firstOrderOf(day)), shardOfRow);
  await yieldToEventLoop();
  for (const [shard, page] of pages.entries())
    if (page.length > 0) transaction.write(jobShards.put(shardKey(day, shard), page));
  return pages;
}

/** Stores a closed day's shards and totals. Returns the number of entries. */
export async function rankDay(write: LedgerWrite, day: Span): Promise<number> {
  const [first, last] = [day.from / DAY, day.from / DAY];
  const parts: Record<Subject, SortedTotals[]> = { job: [], workload: [] };
  for (const [shard, page] of (await storeShards(write, day)).entries()) {
    if (page.length === 0) continue;
    for (const of of SUBJECTS) parts[of].push(SortedTotals.ofPage(page, COLUMN[of], { shard, first, last }));
    await yieldToEventLoop();
  }
  let entries = 0;
  for (const of of SUBJECTS) {
    for (const range of RANGES) {
      const { cells, ids } = SortedTotals.sum(parts[of].map((part) => part.between(range)));
      write.transaction.write(rankingTotals.put(totalsKeyOf(day, of, range), cells));
      entries += ids.length;
      await yieldToEventLoop();
    }
  }
  write.state.ranked.push(day);
  return entries;
}

export function dropRankingTotals({ transaction, state }: LedgerWrite, span: Span): void {
  for (const of of SUBJECTS)
    transaction.write(...RANGES.map((range) => rankingTotals.remove(totalsKeyOf(span, of, range))));
  state.ranked = state.ranked.filter((other) => !isSameSpan(other, span));
}

/** Call it when a span's job rollup changes. Until the totals are made again, rankings read the rollup itself. */
export function outdateRankingTotals(write: LedgerWrite, changed: Span): void {
  for (const span of write.state.ranked) if (isWithin(changed, span)) dropRankingTotals(write, span);
}

/** The windows that include the day stay. Their totals are then too high for some jobs, which a ranking allows for. */
export function dropDayOfJobs(write: LedgerWrite, day: Span): void {
  write.transaction.write(jobRollups.remove(spanKey(day)));
  for (let shard = 0; shard < SHARDS; shard++) write.transaction.write(jobShards.remove(shardKey(day, shard)));
  dropRankingTotals(write, day);
}
