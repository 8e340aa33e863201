import { HOUR } from '../../../util/time.js';
import { CellTable } from '../rollups/cell-table.js';
import { fingerprint } from '../rollups/fingerprint.js';
import { COLUMN, ROW_WIDTH } from '../rollups/job-rollup.js';
import type { AccountRow } from '../rollups/rollup.js';
import { type Span, spanKey } from '../spans.js';

/**
 * A page holds rows of a job rollup that can be read apart from their span. Its `account` is the fingerprint of an
 * account's key, and one more column keeps the order in which the rows were recorded, which settles ties.
 */
export const PAGE_COLUMN = { ...COLUMN, order: ROW_WIDTH } as const;
export const PAGE_WIDTH = ROW_WIDTH + 1;

export const SHARDS = 256;

/** A closed day's rows are also stored by owner, so that one person's or one job's are found without reading all. */
export const jobShards = new CellTable('ledger-job-shards');

export const shardKey = (day: Span, shard: number): string => `${spanKey(day)}/${shard}`;

/** At a site whose jobs name no owners, the teams spread the rows. */
export const shardOf = ({ user, team }: Pick<AccountRow, 'user' | 'team'>): number =>
  fingerprint(user || team) & (SHARDS - 1);

/** The order of a stored span's first row. */
export const firstOrderOf = ({ from }: Span): number => (from / HOUR) * 2 ** 32;

/** `accountIds` are the fingerprints of the rows of the account rollup that `cells` refer to. */
export function pageOf(cells: Float64Array, accountIds: Float64Array, firstOrder: number): Float64Array {
  const page = new Float64Array((cells.length / ROW_WIDTH) * PAGE_WIDTH);
  for (let row = 0, from = 0, to = 0; from < cells.length; row++, from += ROW_WIDTH, to += PAGE_WIDTH) {
    for (let column = 0; column < ROW_WIDTH; column++) page[to + column] = cells[from + column] as number;
    page[to + COLUMN.account] = accountIds[cells[from + COLUMN.account] as number] ?? 0;
    page[to + PAGE_COLUMN.order] = firstOrder + row;
  }
  return page;
}

/** Splits a page into one for each shard, given the shard of each row. */
export function splitPage(page: Float64Array, shardOfRow: (row: number) => number): Float64Array[] {
  const starts = Array.from({ length: SHARDS }, (): number[] => []);
  for (let at = 0; at < page.length; at += PAGE_WIDTH) starts[shardOfRow(at / PAGE_WIDTH)]?.push(at);
  return starts.map((own) => {
    const shard = new Float64Array(own.length * PAGE_WIDTH);
    for (let row = 0, to = 0; row < own.length; row++)
      for (let column = 0; column < PAGE_WIDTH; column++) shard[to++] = page[(own[row] as number) + column] as number;
    return shard;
  });
}
