import { Packr } from 'msgpackr';
import { UnreadableRecord } from './errors.js';
import type { Change, KeyRange, Records } from './store.js';

// Each value carries its own structure, so that any one of them can be read alone.
const packer = new Packr({ useRecords: true, moreTypes: true });

const BUFFER_BYTES = { usual: 64 << 10, most: 512 << 10 };

export function pack(value: unknown): Uint8Array {
  const bytes = packer.pack(value);
  // After one large value the packer would go on using buffers of that size, and any small result keeps a whole one.
  if (bytes.buffer.byteLength > BUFFER_BYTES.most) packer.useBuffer(Buffer.allocUnsafeSlow(BUFFER_BYTES.usual));
  return bytes;
}

export function unpack<T>(bytes: Uint8Array): T {
  try {
    return packer.unpack(bytes) as T;
  } catch {
    // The decoder's own message can quote the record, and says nothing that an operator can use.
    throw new UnreadableRecord('a stored record cannot be decoded');
  }
}

/** Records of one type. Writes are returned as changes, so that several tables can commit in one batch. */
export class Table<T> {
  constructor(readonly name: string) {}

  async get(records: Pick<Records, 'get'>, key: string): Promise<T | undefined> {
    const bytes = await records.get(this.name, key);
    return bytes && unpack<T>(bytes);
  }

  async *scan(records: Records, range?: KeyRange): AsyncIterable<[key: string, value: T]> {
    for await (const [key, bytes] of records.scan(this.name, range)) yield [key, unpack<T>(bytes)];
  }

  async all(records: Records, range?: KeyRange): Promise<Map<string, T>> {
    const found = new Map<string, T>();
    for await (const [key, value] of this.scan(records, range)) found.set(key, value);
    return found;
  }

  put(key: string, value: T): Change {
    return { table: this.name, key, value: pack(value) };
  }

  remove(key: string): Change {
    return { table: this.name, key, value: undefined };
  }
}
