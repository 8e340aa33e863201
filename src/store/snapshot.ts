import { createHash } from 'node:crypto';
import { nextFreeTurn } from '../util/turns.js';
import { UnreadableRecord } from './errors.js';
import { META } from './format.js';
import { StagedWrites } from './staged-writes.js';
import type { Change, Lease, LogPosition, Records } from './store.js';
import { PackingBuffer, Table, unpack } from './table.js';

/** Names the one complete snapshot. */
export interface SnapshotPointer {
  generation: number;
  chunks: number;
  at: number;
}

/** A chunk keeps its key, through later generations, for as long as its bytes stay the same. */
type ListedChunk = [key: string, digest?: string];

const CHUNKS = 'snapshot';
const CHUNK_BYTES = 64 << 10;
/** A part of this size ends its chunk. A series of such parts so has a chunk each, whatever comes before it. */
const LARGE_PART_BYTES = 16 << 10;
/** Each has room for one batch of writes. */
const BUFFER_BYTES = 512 << 10;
const POINTER_KEY = 'snapshot';
/** The list of chunks is stored apart from the pointer, which every query reads. */
const LIST_KEY = 'snapshot-chunks';
/** The log position is stored apart from the pointer, so that a backup can omit it: each store has its own. */
export const POSITION_KEY = 'snapshot-position';

const pointers = new Table<SnapshotPointer>(META);
const lists = new Table<ListedChunk[]>(META);
const positions = new Table<LogPosition>(META);

const chunkKey = (generation: number, index: number): string => `${generation}/${String(index).padStart(8, '0')}`;

export function readPointer(records: Pick<Records, 'get'>): Promise<SnapshotPointer | undefined> {
  return pointers.get(records, POINTER_KEY);
}

/** The last log entry that the snapshot includes. */
export function readPosition(records: Pick<Records, 'get'>): Promise<LogPosition | undefined> {
  return positions.get(records, POSITION_KEY);
}

/** Release 1.0.0 stored no list. Its generations took turns under two prefixes. */
async function listChunks(records: Pick<Records, 'get'>, pointer: SnapshotPointer): Promise<ListedChunk[]> {
  const listed = await lists.get(records, LIST_KEY);
  return listed ?? Array.from({ length: pointer.chunks }, (_, index) => [chunkKey(pointer.generation % 2, index)]);
}

export async function* readSnapshot(records: Pick<Records, 'get'>, pointer: SnapshotPointer): AsyncIterable<unknown> {
  for (const [key] of await listChunks(records, pointer)) {
    const chunk = await records.get(CHUNKS, key);
    if (!chunk) throw new UnreadableRecord('part of the stored snapshot is missing');
    for (const part of unpack<Uint8Array[]>(chunk)) yield unpack(part);
    // The embedded store answers at once, and the lease and the health checks must not wait for the whole snapshot.
    await nextFreeTurn();
  }
}

/** Yields the packed parts of each chunk, which are valid until the next chunk is taken. */
function* chunksOf(parts: Iterable<unknown>): Iterable<Uint8Array[]> {
  const buffer = new PackingBuffer(BUFFER_BYTES);
  let packed: Uint8Array[] = [];
  let bytes = 0;
  for (const part of parts) {
    const value = buffer.pack(part);
    packed.push(value);
    bytes += value.length;
    if (bytes < CHUNK_BYTES && value.length < LARGE_PART_BYTES) continue;
    yield packed;
    [packed, bytes] = [[], 0];
    buffer.clear();
  }
  if (packed.length > 0) yield packed;
}

const digestOf = (packed: readonly Uint8Array[]): string =>
  packed.reduce((hash, part) => hash.update(part), createHash('sha256')).digest('base64');

/** The chunks' keys by their digests. Redis evicts a table whole, so the oldest chunk shows whether all are there. */
async function reusableAmong(
  records: Records,
  chunks: readonly ListedChunk[],
): Promise<Map<string | undefined, string>> {
  const [oldest] = chunks.map(([key]) => key).sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10));
  const areThere = oldest !== undefined && (await records.get(CHUNKS, oldest)) !== undefined;
  return new Map(areThere ? chunks.map(([key, digest]) => [digest, key]) : []);
}

/** Writes what is new in the next generation, a little at a time. Nothing reads it until the returned changes are committed. */
export async function writeSnapshot(
  records: Records,
  lease: Lease,
  snapshot: { parts: Iterable<unknown>; position: LogPosition | undefined; at: number },
): Promise<Change[]> {
  const previous = await readPointer(records);
  const generation = (previous?.generation ?? 0) + 1;
  const before = previous ? await listChunks(records, previous) : [];
  const reusable = await reusableAmong(records, before);
  const writes = new StagedWrites(records, lease);
  const buffer = new PackingBuffer(BUFFER_BYTES);
  const listed: ListedChunk[] = [];
  let written = 0;
  for (const packed of chunksOf(snapshot.parts)) {
    const digest = digestOf(packed);
    const key = reusable.get(digest) ?? chunkKey(generation, written++);
    listed.push([key, digest]);
    if (reusable.has(digest)) await nextFreeTurn();
    else await writes.add({ table: CHUNKS, key, value: buffer.pack(packed) });
    if (writes.isEmpty) buffer.clear();
  }

  const unused = new Set(before.map(([key]) => key));
  for (const [key] of listed) unused.delete(key);
  // An attempt that crashed had this generation too. What it wrote has been overwritten, up to here.
  const leftovers = { prefix: `${generation}/`, from: chunkKey(generation, written) };
  for await (const [key] of records.scan(CHUNKS, leftovers)) unused.add(key);
  const batch = writes.takeRest();
  for (const key of unused) batch.push({ table: CHUNKS, key, value: undefined });
  if (snapshot.position !== undefined) batch.push(positions.put(POSITION_KEY, snapshot.position));
  const pointer = { generation, chunks: listed.length, at: snapshot.at };
  return [...batch, lists.put(LIST_KEY, listed), pointers.put(POINTER_KEY, pointer)];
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
