import { UnreadableRecord } from './errors.js';
import { META } from './format.js';
import { StagedWrites } from './staged-writes.js';
import type { Change, Lease, LogPosition, Records } from './store.js';
import { PackingBuffer, Table, unpack } from './table.js';

/** Names the one complete snapshot. Chunks of any other generation are leftovers. */
export interface SnapshotPointer {
  generation: number;
  chunks: number;
  at: number;
}

const CHUNKS = 'snapshot';
const CHUNK_BYTES = 64 * 1024;
/** It has room for one batch of writes, both as parts and as chunks. */
const BUFFER_BYTES = 1 << 20;
const POINTER_KEY = 'snapshot';
/** The log position is stored apart from the pointer, so that a backup can omit it: each store has its own. */
export const POSITION_KEY = 'snapshot-position';

const pointers = new Table<SnapshotPointer>(META);
const positions = new Table<LogPosition>(META);

// Generations alternate between two prefixes, so the next snapshot overwrites or deletes what a crash left behind.
const chunkKey = (generation: number, index: number): string => `${generation % 2}/${String(index).padStart(8, '0')}`;

export function readPointer(records: Pick<Records, 'get'>): Promise<SnapshotPointer | undefined> {
  return pointers.get(records, POINTER_KEY);
}

/** The last log entry that the snapshot includes. */
export function readPosition(records: Pick<Records, 'get'>): Promise<LogPosition | undefined> {
  return positions.get(records, POSITION_KEY);
}

export async function* readSnapshot(records: Pick<Records, 'scan'>, pointer: SnapshotPointer): AsyncIterable<unknown> {
  let chunks = 0;
  const range = { from: chunkKey(pointer.generation, 0), to: chunkKey(pointer.generation, pointer.chunks) };
  for await (const [, chunk] of records.scan(CHUNKS, range)) {
    chunks++;
    for (const part of unpack<Uint8Array[]>(chunk)) yield unpack(part);
  }
  if (chunks !== pointer.chunks) throw new UnreadableRecord('part of the stored snapshot is missing');
}

function* chunksOf(parts: Iterable<unknown>, buffer: PackingBuffer): Iterable<Uint8Array> {
  let packed: Uint8Array[] = [];
  let bytes = 0;
  for (const part of parts) {
    const value = buffer.pack(part);
    packed.push(value);
    bytes += value.length;
    if (bytes < CHUNK_BYTES) continue;
    yield buffer.pack(packed);
    [packed, bytes] = [[], 0];
  }
  if (packed.length > 0) yield buffer.pack(packed);
}

/** Writes the next generation a little at a time. Nothing reads it until the returned changes are committed. */
export async function writeSnapshot(
  records: Records,
  lease: Lease,
  snapshot: { parts: Iterable<unknown>; position: LogPosition | undefined; at: number },
): Promise<Change[]> {
  const previous = await readPointer(records);
  const pointer = { generation: (previous?.generation ?? 0) + 1, chunks: 0, at: snapshot.at };
  const remove = (key: string): Change => ({ table: CHUNKS, key, value: undefined });
  const writes = new StagedWrites(records, lease);
  const buffer = new PackingBuffer(BUFFER_BYTES);
  for (const value of chunksOf(snapshot.parts, buffer)) {
    await writes.add({ table: CHUNKS, key: chunkKey(pointer.generation, pointer.chunks++), value });
    if (writes.isEmpty) buffer.clear();
  }
  const batch = writes.takeRest();
  const leftovers = { prefix: `${pointer.generation % 2}/`, from: chunkKey(pointer.generation, pointer.chunks) };
  for await (const [key] of records.scan(CHUNKS, leftovers)) batch.push(remove(key));
  for (let index = 0; previous && index < previous.chunks; index++) {
    batch.push(remove(chunkKey(previous.generation, index)));
  }
  if (snapshot.position !== undefined) batch.push(positions.put(POSITION_KEY, snapshot.position));
  return [...batch, pointers.put(POINTER_KEY, pointer)];
}

/**
 * Runs a query again if a checkpoint was committed meanwhile. A checkpoint moves GPU time from the engine's pending
 * usage into the ledger, so a query that reads one before it and the other after would miss or double that time.
 */
export async function betweenCheckpoints<T>(records: Records, query: () => Promise<T>): Promise<T> {
  let before = await readPointer(records);
  for (let attempt = 1; ; attempt++) {
    const result = await query();
    const after = await readPointer(records);
    if (after?.generation === before?.generation || attempt === 5) return result;
    before = after;
  }
}
