import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { measuredHours } from '../../../engine/usage/totals.js';
import { covers } from '../../../hardware/cards.js';
import type { Records } from '../../../store/store.js';
import { groupBy, insert, sum } from '../../../util/statistics.js';
import { fingerprint } from '../rollups/fingerprint.js';
import { COLUMN, jobRollups, ROW_WIDTH } from '../rollups/job-rollup.js';
import { type AccountRow, accountRollup } from '../rollups/rollup.js';
import { dayAt, spanKey, startOfDay } from '../spans.js';
import { accountRollups } from '../state.js';
import type { Told } from './told.js';

/** One point in a workload's history: a run, a day of a long run, or several of one day's many runs. */
export interface Sample {
  /** The day on which it ends. */
  day: number;
  /** The fingerprint of its last job. */
  job: number;
  runs: number;
  /** GPU-hours: all that were measured, the wasted ones, and those measured with SM activity. */
  measured: number;
  wasted: number;
  withSm: number;
  /** The message that its owner got while it ran. */
  told?: Told;
}

const MOST_SAMPLES_IN_DAY = 6;
const ROWS_AT_ONCE = 1024;

function joined(parts: readonly Sample[], runs: number): Sample {
  const { day, job } = parts.at(-1) as Sample;
  const total = (field: 'measured' | 'wasted' | 'withSm'): number => sum(parts.map((part) => part[field]));
  const told = parts.findLast((part) => part.told)?.told;
  return { day, job, runs, measured: total('measured'), wasted: total('wasted'), withSm: total('withSm'), told };
}

/** `pieces` has one entry for each job and day. */
function samplesOf(pieces: Sample[], messages: readonly Told[]): Sample[] {
  for (const told of messages) {
    const [day, job] = [startOfDay(told.at), fingerprint(told.job.key)];
    const piece = pieces.find((it) => it.day === day && it.job === job) ?? pieces.findLast((it) => it.day <= day);
    if (piece) piece.told = told;
  }
  // A run that merely crosses midnight is one sample.
  const runs = [...groupBy(pieces, ({ job }) => job).values()].flatMap((own) =>
    own.length > 2 ? own : joined(own, 1),
  );
  const days = groupBy(
    runs.toSorted((a, b) => a.day - b.day),
    ({ day }) => day,
  );
  return [...days.values()].flatMap((own) => {
    const size = Math.ceil(own.length / MOST_SAMPLES_IN_DAY);
    const groups = Array.from({ length: Math.ceil(own.length / size) }, (_, at) =>
      own.slice(at * size, (at + 1) * size),
    );
    return groups.map((group) => joined(group, group.length));
  });
}

/**
 * Reads the history of the workloads in `messages` from the daily job rollups, oldest first. A GPU-hour of one card
 * is not one of another, so only time on the card of a workload's latest message counts.
 */
export async function readHistories(
  records: Records,
  days: readonly number[],
  messages: ReadonlyMap<number, Told[]>,
): Promise<Map<number, Sample[]>> {
  const pieces = new Map<number, Sample[]>();
  let rowsRead = 0;
  for (const day of days.toSorted((a, b) => a - b)) {
    const cells = await jobRollups.get(records, spanKey(dayAt(day)));
    const ofJob = new Map<number, Sample>();
    let accounts: AccountRow[] | undefined;
    for (let at = 0; at < cells.length; at += ROW_WIDTH) {
      const workload = cells[at + COLUMN.workload] ?? 0;
      const model = messages.get(workload)?.at(-1)?.model;
      const measured = cells[at + COLUMN.measured] ?? 0;
      if (model === undefined || measured <= 0) continue;
      if (++rowsRead % ROWS_AT_ONCE === 0) await yieldToEventLoop();
      accounts ??= accountRollup(await accountRollups.get(records, spanKey(dayAt(day)))).rows();
      const account = accounts[cells[at + COLUMN.account] ?? 0];
      // The card's name gains its variant when that gets a price of its own.
      if (!account || !(covers(model, account.model) || covers(account.model, model))) continue;
      const job = cells[at + COLUMN.job] ?? 0;
      let piece = ofJob.get(job);
      if (!piece) {
        piece = insert(ofJob, job, { day, job, runs: 1, measured: 0, wasted: 0, withSm: 0 });
        (pieces.get(workload) ?? insert(pieces, workload, [])).push(piece);
      }
      piece.measured += measured;
      piece.wasted += cells[at + COLUMN.wasted] ?? 0;
      piece.withSm += (measured * account.totals.smBasis) / measuredHours(account.totals);
    }
    await yieldToEventLoop();
  }
  const histories = new Map<number, Sample[]>();
  for (const [workload, own] of pieces) {
    histories.set(workload, samplesOf(own, messages.get(workload) ?? []));
    await yieldToEventLoop();
  }
  return histories;
}
