import type { Change, Records } from '../../store/store.js';
import { pack, Table, unpack } from '../../store/table.js';
import { type Fields, put, remove, renamed, rewriteTable } from './step.js';

export const withTotals = (fields: Fields): Fields => renamed(fields, { tally: 'totals' });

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

/**
 * Format 2 renames fields in the engine's snapshot. Chunks are rewritten in place, so their pointer stays valid. Those
 * that a crash left under the other of format 1's two prefixes are deleted, since no later snapshot would do that.
 */
export async function* migrateSnapshot(records: Records): AsyncIterable<Change[]> {
  const pointer = await new Table<{ generation: number }>('meta').get(records, 'snapshot');
  yield* rewriteTable<Uint8Array[]>(records, CHUNKS, (parts, key) => {
    if (!pointer || !key.startsWith(`${pointer.generation % 2}/`)) return [remove(CHUNKS, key)];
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
