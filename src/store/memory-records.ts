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
    const found = [...rows]
      .filter(([key]) => key.startsWith(range.prefix ?? ''))
      .filter(([key]) => low.compare(Buffer.from(key)) <= 0 && high.compare(Buffer.from(key)) > 0)
      .sort(([a], [b]) => Buffer.from(a).compare(Buffer.from(b)));
    yield* (range.reverse ? found.reverse() : found).slice(0, range.limit);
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
