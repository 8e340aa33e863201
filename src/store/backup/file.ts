import { createReadStream } from 'node:fs';
import { open, rename, rm, stat } from 'node:fs/promises';
import { pipeline as connect } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { errorCode, fileError, UserError } from '../../util/errors.js';
import { refuseNewer } from '../format.js';
import { pack, unpack } from '../table.js';

// A backup is a gzip file, which gives it a checksum. It holds MAGIC, then frames of a 32-bit length and a packed Item.

export type Item =
  | { kind: 'start'; format: number }
  | { kind: 'record'; table: string; key: string; value: Uint8Array }
  | { kind: 'entry'; value: Uint8Array }
  | { kind: 'end' };

export interface Contents {
  records: number;
  entries: number;
}

const MAGIC = Buffer.from('gpu-waste backup\n');
const MAX_FRAME_BYTES = 512 << 20;
const WRITE_BYTES = 1 << 16;

async function* framesOf(items: AsyncIterable<Item>, contents: Contents): AsyncIterable<Buffer> {
  let parts: Uint8Array[] = [MAGIC];
  let bytes = 0;
  for await (const item of items) {
    count(contents, item);
    const packed = pack(item);
    const length = Buffer.allocUnsafe(4);
    length.writeUInt32BE(packed.length);
    parts.push(length, packed);
    bytes += packed.length;
    if (bytes < WRITE_BYTES) continue;
    yield Buffer.concat(parts);
    [parts, bytes] = [[], 0];
  }
  yield Buffer.concat(parts);
}

/** Writes a temporary file and renames it, so that a failed backup leaves the last good one in place. */
export async function writeBackup(path: string, items: AsyncIterable<Item>): Promise<Contents> {
  const existing = await stat(path).catch(() => undefined);
  if (existing && !existing.isFile()) throw new UserError(`${path}: not an ordinary file; name one`);
  const partial = `${path}.${process.pid}.partial`;
  const contents = { records: 0, entries: 0 };
  try {
    // A stream that opens its own file may create it only after a quick failure has been cleaned up.
    const created = await open(partial, 'w', 0o600);
    await pipeline(framesOf(items, contents), createGzip({ level: 1 }), created.createWriteStream());
    const file = await open(partial, 'r+');
    await file.sync().finally(() => file.close());
    await rename(partial, path);
    return contents;
  } catch (error) {
    await rm(partial, { force: true });
    throw errorCode(error) ? fileError(path, error) : error;
  }
}

async function* itemsIn(chunks: AsyncIterable<Buffer>): AsyncIterable<Item> {
  let waiting: Buffer[] = [];
  let [bytes, wanted] = [0, MAGIC.length];
  let expecting: 'magic' | 'length' | 'item' = 'magic';
  for await (const chunk of chunks) {
    waiting.push(chunk);
    bytes += chunk.length;
    if (bytes < wanted) continue;
    let rest = Buffer.concat(waiting);
    while (rest.length >= wanted) {
      const part = rest.subarray(0, wanted);
      rest = rest.subarray(wanted);
      if (expecting === 'magic' && !part.equals(MAGIC)) return;
      if (expecting === 'item') yield unpack<Item>(part);
      [expecting, wanted] = expecting === 'length' ? ['item', part.readUInt32BE()] : ['length', 4];
      if (wanted > MAX_FRAME_BYTES) return;
    }
    [waiting, bytes] = [[rest], rest.length];
  }
}

export async function* readBackup(path: string): AsyncIterable<Item> {
  let last: Item['kind'] | undefined;
  try {
    for await (const item of itemsIn(connect(createReadStream(path), createGunzip(), () => {}))) {
      if ((item.kind === 'start') !== (last === undefined)) break;
      if (item.kind === 'start') refuseNewer(item.format, path);
      last = item.kind;
      yield item;
    }
  } catch (error) {
    if (error instanceof UserError || errorCode(error)?.match(/^E[A-Z]+$/)) throw fileError(path, error);
    last = undefined;
  }
  if (last !== 'end') {
    throw new UserError(`${path}: damaged, cut short or no backup; give a file just as gpu-waste backup wrote it`);
  }
}

function count(contents: Contents, item: Item): void {
  if (item.kind === 'record') contents.records++;
  if (item.kind === 'entry') contents.entries++;
}

export async function inspectBackup(path: string): Promise<Contents> {
  const contents = { records: 0, entries: 0 };
  for await (const item of readBackup(path)) count(contents, item);
  return contents;
}
