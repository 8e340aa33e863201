import { mean, unknowns } from '../../util/statistics.js';
import type { Allocation } from '../jobs/run.js';
import { activityOf, makeRoomForActivityOf } from '../telemetry/activity-cache.js';
import type { Device } from '../telemetry/device.js';
import type { SignalId } from '../telemetry/signals.js';
import type { SeriesName } from './series.js';
import { readRow, type Source, sourceOf, USUAL_MOST_MINUTES } from './series-reader.js';

/** A window is judged only if this share of its minutes has readings. */
export const NEEDED_COVERAGE = 0.8;

/** One row of a grid: a device, and the minutes in which it counts for the subject. */
export interface GridRow {
  device: Device;
  from: number;
  to: number;
  allocation?: Allocation;
}

export const startingAt = ({ device, to, allocation }: GridRow, from: number): GridRow => ({
  device,
  from,
  to,
  allocation,
});

/** One series over a window. NaN is unknown. */
export interface Readings {
  byMinute: number[];
  /** Each row's mean, which is known only if enough of the row's minutes have readings. */
  byRow: number[];
  mean: number;
  /** Enough of the minutes, and enough of the cells, have a reading. */
  covered: boolean;
  /** The sorted values for percentiles, cached when first needed. */
  ascending?: number[];
}

type Loaded = Readings & { name: SeriesName; cells: number[] | undefined; before: Loaded | undefined };

/** For each minute of the series that is being summarised, the sum of its readings and then how many are missing. */
const tallies = { sums: new Float64Array(2 * USUAL_MOST_MINUTES) };

/** The readings of some devices over the minutes `from` to `to`. Each series is loaded when first asked for. */
export class Grid {
  readonly minutes: number;
  /** The series that was loaded last. A grid has few, so a list is quicker than a map. */
  private loaded: Loaded | undefined;

  constructor(
    readonly rows: readonly GridRow[],
    readonly from: number,
    readonly to: number,
  ) {
    this.minutes = to - from;
    makeRoomForActivityOf(rows.length);
  }

  of(name: SeriesName): Readings {
    return this.load(name);
  }

  /** The grid's rows one after another, each with a cell for every minute of the window. */
  cellsOf(name: SeriesName): readonly number[] {
    const loaded = this.load(name);
    if (loaded.cells) return loaded.cells;
    const { rows, from, to, minutes } = this;
    loaded.cells = unknowns(rows.length * minutes);
    for (let position = 0; position < rows.length; position++) {
      const read = readRow(sourceOf(name), rows[position] as GridRow, from, to);
      for (let at = 0; at < minutes; at++) loaded.cells[position * minutes + at] = read[at] as number;
    }
    return loaded.cells;
  }

  /** False if no device has ever had any of the signals, as is so for many at most sites. */
  hasAnyOf(signals: readonly SignalId[]): boolean {
    for (const { device } of this.rows) for (const id of signals) if (device.has(id)) return true;
    return false;
  }

  /** False if it is plain without reading them that the series has no readings. */
  mayHave(name: SeriesName): boolean {
    const { signals } = sourceOf(name);
    return signals === undefined || this.hasAnyOf(signals);
  }

  /** The cells of the row at `position`, one for each minute. */
  row(name: SeriesName, position: number): number[] {
    const read = readRow(sourceOf(name), this.rows[position] as GridRow, this.from, this.to);
    const cells = unknowns(this.minutes);
    for (let at = 0; at < cells.length; at++) cells[at] = read[at] as number;
    return cells;
  }

  /** Each row's mean from its cell at `first` on. Unlike `byRow`, it is known if any of those cells is. */
  rowMeans(name: SeriesName, first = 0): number[] {
    const means = unknowns(this.rows.length);
    if (!this.mayHave(name)) return means;
    for (let row = 0; row < means.length; row++) means[row] = mean(this.row(name, row).slice(first));
    return means;
  }

  /** The same as `of('activity').covered`, but it reads no cells in the usual case that none is missing. */
  get hasActivity(): boolean {
    const { rows, from, to } = this;
    for (const row of rows) {
      if (row.from > from || row.to < to || !activityOf(row.device).isSurelyMeasured(from, to))
        return this.of('activity').covered;
    }
    return rows.length > 0 && from < to;
  }

  private load(name: SeriesName): Loaded {
    for (let known = this.loaded; known; known = known.before) if (known.name === name) return known;
    this.loaded = this.summarise(name, sourceOf(name));
    return this.loaded;
  }

  /** Few facts need the cells themselves, so they are summed row by row and not kept. */
  private summarise(name: SeriesName, source: Source): Loaded {
    const { rows, from, to, minutes } = this;
    if (tallies.sums.length < 2 * minutes) tallies.sums = new Float64Array(2 * minutes);
    const { sums } = tallies;
    for (let at = 0; at < 2 * minutes; at++) sums[at] = 0;
    const byRow = unknowns(rows.length);
    let total = 0;
    let seen = 0;
    let expected = 0;
    for (let position = 0; position < rows.length; position++) {
      const row = rows[position] as GridRow;
      const cells = readRow(source, row, from, to);
      let rowTotal = 0;
      let rowSeen = minutes;
      for (let at = 0; at < minutes; at++) {
        const value = cells[at] as number;
        if (Number.isNaN(value)) {
          sums[minutes + at] = (sums[minutes + at] as number) + 1;
          rowSeen--;
        } else {
          sums[at] = (sums[at] as number) + value;
          rowTotal += value;
        }
      }
      const due = Math.max(0, Math.min(row.to, to) - Math.max(row.from, from));
      total += rowTotal;
      seen += rowSeen;
      expected += due;
      if (rowSeen >= NEEDED_COVERAGE * due) byRow[position] = rowTotal / rowSeen;
    }
    const byMinute = new Array<number>(minutes);
    let minutesSeen = 0;
    for (let at = 0; at < minutes; at++) {
      const rowsSeen = rows.length - (sums[minutes + at] as number);
      if (rowsSeen > 0) minutesSeen++;
      byMinute[at] = (sums[at] as number) / rowsSeen;
    }
    const covered = seen > 0 && minutesSeen >= NEEDED_COVERAGE * minutes && seen >= NEEDED_COVERAGE * expected;
    const mean = covered ? total / seen : Number.NaN;
    return { byMinute, byRow, mean, covered, ascending: undefined, name, cells: undefined, before: this.loaded };
  }
}
