import type { Change, Records } from '../../store/store.js';
import { pack, unpack } from '../../store/table.js';
import { WEEK } from '../../util/time.js';
import { type Fields, put, remove, renamed, rewriteTable } from './step.js';

const JOBS = 'ledger-jobs';
const STATE = 'ledger-state';
const WEEKS = 'ledger-weeks';

type OldState = { firstWeek?: Fields; imported?: Fields; weeks?: number[] };

const withTotals = (fields: Fields): Fields => renamed(fields, { tally: 'totals' });

const weekAt = (from: number): { from: number; to: number } => ({ from, to: from + WEEK });

/**
 * Format 2 renames `tally` to `totals` in the summaries of ended jobs and in the two baselines, and keeps a week's
 * accounts among the totals of other closed spans. The leader makes the rest of those totals at its checkpoints.
 */
export async function* migrateLedger(records: Records): AsyncIterable<Change[]> {
  yield* rewriteTable<Fields>(records, JOBS, (job, key) => ('tally' in job ? [put(JOBS, key, withTotals(job))] : []));
  yield* rewriteTable<{ sheet: Fields }>(records, WEEKS, ({ sheet }, firstDay) => [
    put('ledger-account-totals', `${firstDay}+7`, sheet),
    remove(WEEKS, firstDay),
  ]);
  yield* rewriteTable<OldState>(records, STATE, ({ weeks, ...state }, key) => {
    state.firstWeek &&= withTotals(state.firstWeek);
    state.imported &&= withTotals(state.imported);
    return [put(STATE, key, weeks ? { ...state, summed: weeks.map(weekAt) } : state)];
  });
}

const CHUNKS = 'snapshot';

/** The parts that change. `bookings` and `seats` are absent from a part that has been converted. */
type OldPart =
  | { kind: 'core'; bookings?: Fields[]; finishedJobs: Fields[] }
  | { kind: 'run'; run: Fields }
  | { kind: 'node'; seats?: Fields[] };

function convert(part: OldPart): Fields {
  if (part.kind === 'run') return { ...part, run: withTotals(part.run) };
  if (part.kind === 'core' && part.bookings) {
    const { bookings, finishedJobs, ...rest } = part;
    return { ...rest, usageRecords: bookings.map(withTotals), finishedJobs: finishedJobs.map(withTotals) };
  }
  if (part.kind === 'node' && part.seats) {
    const { seats, ...rest } = part;
    return { ...rest, deviceStates: seats.map((seat) => renamed(seat, { holds: 'allocations' })) };
  }
  return part;
}

/** Format 2 renames fields in the engine's snapshot. Chunks are rewritten in place, so their pointer stays valid. */
export function migrateSnapshot(records: Records): AsyncIterable<Change[]> {
  return rewriteTable<Uint8Array[]>(records, CHUNKS, (parts, key) => {
    const converted = parts.map((part) => pack(convert(unpack<OldPart>(part))));
    return [put(CHUNKS, key, converted)];
  });
}

/**
 * Deletes what the previous leader published for the followers, since every leader publishes its own view when it
 * starts. A follower that still runs 1.0.0 then answers "try again shortly", and does not misread the new records.
 */
export async function* dropPublishedView(records: Records): AsyncIterable<Change[]> {
  for (const table of ['view', 'leader-replies']) yield* rewriteTable(records, table, (_, key) => [remove(table, key)]);
}
