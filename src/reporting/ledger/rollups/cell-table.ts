import type { Change, Records } from '../../../store/store.js';

/** Records that are each one array of numbers. Unlike a `Table`'s, they are stored as they are and read in place. */
export class CellTable {
  constructor(private readonly name: string) {}

  /** A record that is missing has no cells. */
  async get(records: Records, key: string): Promise<Float64Array> {
    const bytes = (await records.get(this.name, key)) ?? new Uint8Array(0);
    const aligned = bytes.byteOffset % 8 === 0 ? bytes : new Uint8Array(bytes);
    return new Float64Array(aligned.buffer, aligned.byteOffset, aligned.length / 8);
  }

  put(key: string, cells: Float64Array): Change {
    return { table: this.name, key, value: new Uint8Array(cells.buffer, cells.byteOffset, cells.byteLength) };
  }

  remove(key: string): Change {
    return { table: this.name, key, value: undefined };
  }
}
