import { unknownCells } from '../../util/cells.js';
import { insert } from '../../util/statistics.js';
import type { ReadingName } from '../exporters/dcgm-fields.js';
import type { RecordedGpu } from './recorded-gpus.js';

/** Samples as columns, because a long log has too many to give each an object. A sample is known by its place. */
export class SampleTable {
  readonly times: number[] = [];
  readonly lines: number[] = [];
  readonly gpus: RecordedGpu[] = [];
  /** NaN is no reading. */
  readonly columns = new Map<ReadingName, Float64Array>();
  private capacity = 0;

  get length(): number {
    return this.times.length;
  }

  /** Returns the new sample's place. Call `grow` before its readings are set. */
  add(time: number, gpu: RecordedGpu, line: number): number {
    this.gpus.push(gpu);
    this.lines.push(line);
    return this.times.push(time) - 1;
  }

  /** Makes room for every sample's readings, which may replace the columns. */
  grow(): void {
    if (this.length <= this.capacity) return;
    this.capacity = Math.max(this.length, 2 * this.capacity);
    for (const [name, column] of this.columns) insert(this.columns, name, this.emptyColumn()).set(column);
  }

  column(name: ReadingName): Float64Array {
    return this.columns.get(name) ?? insert(this.columns, name, this.emptyColumn());
  }

  /** A new table of the samples at `places`, in that order. */
  select(places: readonly number[]): SampleTable {
    const table = new SampleTable();
    for (const place of places) {
      table.add(this.times[place] as number, this.gpus[place] as RecordedGpu, this.lines[place] as number);
    }
    table.grow();
    for (const [name, column] of this.columns) {
      const copy = table.column(name);
      for (let at = 0; at < places.length; at++) copy[at] = column[places[at] as number] as number;
    }
    return table;
  }

  private emptyColumn(): Float64Array {
    return unknownCells(this.capacity);
  }
}
