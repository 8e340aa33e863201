import { eachInSteps, inSteps } from '../steps.js';
import { CellTable } from './cell-table.js';

/**
 * The job rollup holds a day's or an hour's jobs as one array of numbers, six to a row, so that its rows can be
 * read without making an object. `job` and `workload` are fingerprints, `account` is the number of a row in the same
 * span's account rollup, and the rest are GPU-hours.
 */
export const COLUMN = { job: 0, workload: 1, account: 2, wasted: 3, measured: 4, recoverable: 5 } as const;
export const ROW_WIDTH = 6;

export type JobRow = [
  job: number,
  workload: number,
  account: number,
  wasted: number,
  measured: number,
  recoverable: number,
];

/** One job rollup for each `spanKey`. */
export const jobRollups = new CellTable('ledger-job-sheets');

/**
 * Returns a copy of the rollup with `rows` added, and the jobs that needed a new row. `accounts` turns the numbers in
 * the rows' `account` column into the rollup's.
 */
export async function addJobRows(
  cells: Float64Array,
  rows: readonly JobRow[],
  accounts: readonly number[],
): Promise<{ cells: Float64Array; newJobs: number[] }> {
  const result = new Float64Array(cells.length + rows.length * ROW_WIDTH);
  result.set(cells);
  const offsets = new Map<number, number[]>();
  await eachInSteps(rows, (row) => offsets.set(row[COLUMN.job], []));
  await inSteps(cells.length / ROW_WIDTH, (from, to) => {
    for (let at = from * ROW_WIDTH; at < to * ROW_WIDTH; at += ROW_WIDTH) offsets.get(cells[at] as number)?.push(at);
  });

  const newJobs: number[] = [];
  let length = cells.length;
  await eachInSteps(rows, (row) => {
    const own = offsets.get(row[COLUMN.job]) ?? [];
    const account = accounts[row[COLUMN.account]] ?? 0;
    const at = own.find(
      (at) => result[at + COLUMN.workload] === row[COLUMN.workload] && result[at + COLUMN.account] === account,
    );
    if (at === undefined) {
      result.set(row, length);
      result[length + COLUMN.account] = account;
      own.push(length);
      newJobs.push(row[COLUMN.job]);
      length += ROW_WIDTH;
    } else {
      for (let column = COLUMN.wasted; column < ROW_WIDTH; column++)
        result[at + column] = (result[at + column] ?? 0) + (row[column] ?? 0);
    }
  });
  return { cells: result.subarray(0, length), newJobs };
}
