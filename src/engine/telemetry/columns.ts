/**
 * Readings of some rows, such as a report's devices, over several intervals. The value of column `c` for row `r` in
 * interval `i` is at `(c * rows + r) * intervals + i`, and is NaN where there is no reading.
 */
export interface ReadingTable {
  names: readonly string[];
  values: Float32Array | Float64Array;
}

/**
 * Makes one report stand for consecutive ones that differ only in their readings. The report's `at` and `seconds` span
 * them all, and a column takes the place of the reading of that name in each of its rows.
 */
export interface Columns {
  /** When each interval ends, in ascending order. Each begins where the one before it ends. */
  ends: number[];
  /** The devices' signals, and `throttleReasons`. */
  devices: ReadingTable;
  groups?: ReadingTable;
  /** It has one row. */
  host?: ReadingTable;
}

/** NaN where the table has no such reading. */
export function cellOf(table: ReadingTable | undefined, name: string, place: TablePlace): number {
  const column = table?.names.indexOf(name) ?? -1;
  if (!table || column < 0) return Number.NaN;
  return table.values[(column * place.rows + place.row) * place.intervals + place.interval] as number;
}

export type TablePlace = Record<'row' | 'rows' | 'interval' | 'intervals', number>;
