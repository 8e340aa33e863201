import { Packr, RESET_BUFFER_MODE } from 'msgpackr';
import { UnreadableRecord } from './errors.js';
import type { Change, KeyRange, Records } from './store.js';

// Each value carries its own structure, so that any one of them can be read alone.
const packer = new Packr({ useRecords: true, moreTypes: true });

const BUFFER_BYTES = { usual: 64 << 10, most: 512 << 10 };

function packWith(value: unknown, options?: number): Uint8Array {
  const bytes = packer.pack(value, options);
  // After one large value the packer would go on using buffers of that size, and any small result keeps a whole one.
  if (bytes.buffer.byteLength > BUFFER_BYTES.most) packer.useBuffer(Buffer.allocUnsafeSlow(BUFFER_BYTES.usual));
  return bytes;
}

export const pack = (value: unknown): Uint8Array => packWith(value);

/** Packs one value after another into the same memory, where `pack` would leave a buffer of garbage for each. */
export class PackingBuffer {
  private readonly bytes: Buffer;
  private used = 0;

  constructor(length: number) {
    this.bytes = Buffer.allocUnsafeSlow(length);
  }

  /** The result is valid until `clear`. */
  pack(value: unknown): Uint8Array {
    const packed = packWith(value, RESET_BUFFER_MODE);
    if (this.used + packed.length > this.bytes.length) return Buffer.from(packed);
    this.bytes.set(packed, this.used);
    this.used += packed.length;
    return this.bytes.subarray(this.used - packed.length, this.used);
  }

  clear(): void {
    this.used = 0;
  }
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
