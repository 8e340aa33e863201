import type { Change, KeyRange, Records } from './store.js';
import { byteRange } from './store.js';

/** Records that last as long as the process, for runs that must leave nothing behind. */
export class MemoryRecords implements Records {
  private readonly tables = new Map<string, Map<string, Uint8Array>>();

  async get(table: string, key: string): Promise<Uint8Array | undefined> {
    return this.tables.get(table)?.get(key);
  }

  async *scan(table: string, range: KeyRange = {}): AsyncIterable<[string, Uint8Array]> {
    const rows = this.tables.get(table);
    if (!rows) return;
    const { low, high } = byteRange(range);
    const found: { bytes: Buffer; row: [string, Uint8Array] }[] = [];
    for (const row of rows) {
      const bytes = row[0].startsWith(range.prefix ?? '') && Buffer.from(row[0]);
      if (bytes && low.compare(bytes) <= 0 && high.compare(bytes) > 0) found.push({ bytes, row });
    }
    found.sort((a, b) => a.bytes.compare(b.bytes));
    for (const { row } of (range.reverse ? found.reverse() : found).slice(0, range.limit)) yield row;
  }

  async commit(changes: readonly Change[]): Promise<void> {
    for (const { table, key, value } of changes) {
      const rows = this.tables.get(table) ?? new Map<string, Uint8Array>();
      this.tables.set(table, rows);
      if (value) rows.set(key, Buffer.from(value));
      else rows.delete(key);
    }
  }
}
