import { unknownCells } from '../../util/cells.js';
import { insert } from '../../util/statistics.js';
import type { ReadingName } from '../exporters/dcgm-fields.js';
import type { RecordedGpu } from './recorded-gpus.js';

/** Samples as columns, because a long log has too many to give each an object. A sample is known by its place. */
export class SampleTable {
  length = 0;
  /** The arrays may be longer than the table. */
  times = unknownCells(0);
  lines = unknownCells(0);
  readonly gpus: RecordedGpu[] = [];
  /** NaN is no reading. */
  readonly columns = new Map<ReadingName, Float64Array>();

  /** Makes room for `count` more samples, which may replace the arrays. */
  reserve(count: number): void {
    if (this.length + count <= this.times.length) return;
    const capacity = Math.max(this.length + count, 2 * this.times.length);
    const grown = (old: Float64Array): Float64Array => {
      const column = unknownCells(capacity);
      column.set(old);
      return column;
    };
    [this.times, this.lines] = [grown(this.times), grown(this.lines)];
    for (const [name, column] of this.columns) this.columns.set(name, grown(column));
  }

  /** Returns the place of the new sample, for which there must be room. */
  add(time: number, gpu: RecordedGpu, line: number): number {
    this.gpus.push(gpu);
    this.times[this.length] = time;
    this.lines[this.length] = line;
    return this.length++;
  }

  column(name: ReadingName): Float64Array {
    return this.columns.get(name) ?? insert(this.columns, name, unknownCells(this.times.length));
  }

  /** A new table of the samples at `places`, in that order. */
  select(places: readonly number[]): SampleTable {
    const table = new SampleTable();
    table.reserve(places.length);
    for (const place of places) {
      table.add(this.times[place] as number, this.gpus[place] as RecordedGpu, this.lines[place] as number);
    }
    for (const [name, column] of this.columns) {
      const copy = table.column(name);
      for (let at = 0; at < places.length; at++) copy[at] = column[places[at] as number] as number;
    }
    return table;
  }
}
