import { mean, unknowns } from '../../util/statistics.js';
import type { Allocation } from '../jobs/run.js';
import { larger } from '../telemetry/activity.js';
import { activityOf, makeRoomForActivityOf } from '../telemetry/activity-cache.js';
import { type ActivityColumn, COLUMN_STARTS } from '../telemetry/activity-columns.js';
import type { Device } from '../telemetry/device.js';
import {
  type NumberUnit,
  SIGNAL_NAMES,
  SIGNALS,
  type SignalId,
  type SignalName,
  signalId,
} from '../telemetry/signals.js';

/** One value for each device and minute. NaN is unknown. */
export interface Series {
  unit: NumberUnit;
  meaning: string;
  /** A signal, a field of `Activity`, or what makes it of other series. */
  from: SignalId | ActivityColumn | Combination | ((grid: Grid) => number[]);
  /** In the minutes for which this column is set, a 0 comes from a stuck counter and counts as missing. */
  stuckWith?: 'profilingStuck' | 'presenceStuck';
}

/** A series that is made of two others, cell by cell. */
interface Combination {
  of: readonly [SeriesName, SeriesName];
  combine(first: number, second: number): number;
}

function powerShares(grid: Grid): number[] {
  const cells = grid.cellsOf('powerWatts');
  let at = 0;
  for (const { device } of grid.rows) {
    const limit = device.info.gpuInstance === undefined ? device.powerLimitWatts : Number.NaN;
    for (const end = at + grid.minutes; at < end; at++) cells[at] = (cells[at] as number) / limit;
  }
  return cells;
}

const TRUSTED: Partial<Record<SignalName, Partial<Series>>> = {
  duty: { stuckWith: 'presenceStuck' },
  engineActive: { stuckWith: 'presenceStuck' },
  smActive: { from: 'sm' },
  tensorActive: { from: 'tensor' },
  dramActive: { from: 'dram' },
  smOccupancy: { stuckWith: 'profilingStuck' },
  smActiveWhileBusy: { stuckWith: 'profilingStuck' },
  fp64Active: { stuckWith: 'profilingStuck' },
  fp32Active: { stuckWith: 'profilingStuck' },
  fp16Active: { stuckWith: 'profilingStuck' },
};

type Reported = Exclude<SignalName, 'memoryTotalBytes' | 'powerLimitWatts'>;

const REPORTED = Object.fromEntries(
  SIGNAL_NAMES.filter((name) => SIGNALS[name].fold !== 'latest').map((name) => {
    const { unit, meaning } = SIGNALS[name];
    return [name, { unit, meaning, from: signalId(name), ...TRUSTED[name] }];
  }),
) as Record<Reported, Series>;

type Derived =
  'busy' | 'activity' | 'efficiency' | `${'power' | 'cpu' | 'copy'}Share` | `${'pcie' | 'nvlink' | 'link'}Traffic`;
export type SeriesName = Reported | Derived;

const DERIVED: Record<Derived, Series> = {
  busy: { unit: 'ratio', from: 'presence', meaning: 'share of time with a kernel running, by duty or engine activity' },
  activity: { unit: 'ratio', from: 'work', meaning: 'the highest reading of any activity counter' },
  efficiency: { unit: 'ratio', from: 'efficiency', meaning: 'share of time that is not wasted' },
  powerShare: {
    unit: 'ratio',
    meaning: 'power drawn as a share of the limit; unknown for a MIG instance',
    from: powerShares,
  },
  cpuShare: {
    unit: 'ratio',
    meaning: "share of the job's CPU cores in use",
    from: {
      of: ['cpuCoresUsed', 'cpuCoresAllowed'],
      combine: (used, allowed) => Math.min(1, used / (allowed || Number.NaN)),
    },
  },
  copyShare: {
    unit: 'ratio',
    meaning: 'duty minus engine activity, which is the share of time with a copy running and no kernel',
    from: { of: ['duty', 'engineActive'], combine: (duty, engine) => Math.max(0, duty - engine) },
  },
  pcieTraffic: {
    unit: 'bytesPerSecond',
    from: { of: ['pcieTxBytesPerSecond', 'pcieRxBytesPerSecond'], combine: larger },
    meaning: 'PCIe traffic in the busier direction',
  },
  nvlinkTraffic: {
    unit: 'bytesPerSecond',
    from: { of: ['nvlinkTxBytesPerSecond', 'nvlinkRxBytesPerSecond'], combine: larger },
    meaning: 'NVLink traffic in the busier direction',
  },
  linkTraffic: {
    unit: 'bytesPerSecond',
    from: { of: ['pcieTraffic', 'nvlinkTraffic'], combine: larger },
    meaning: 'the higher of PCIe and NVLink traffic',
  },
};

export const SERIES: Record<SeriesName, Series> = { ...DERIVED, ...REPORTED };

/** The signals of which a series needs at least one. Undefined for one that comes from the devices' activity. */
export function signalsBehind(name: SeriesName): SignalId[] | undefined {
  const { from } = SERIES[name];
  if (typeof from === 'object') return from.of.flatMap((part) => signalsBehind(part) ?? []);
  return typeof from === 'number' ? [from] : name === 'powerShare' ? signalsBehind('powerWatts') : undefined;
}

/** These have one V8 hidden class, and a map is quicker to search than `SERIES`. */
const SOURCES = new Map(
  (Object.keys(SERIES) as SeriesName[]).map((name) => {
    const { from, stuckWith } = SERIES[name];
    const [column, stuckColumn] = [
      typeof from === 'string' ? COLUMN_STARTS[from] : -1,
      stuckWith && COLUMN_STARTS[stuckWith],
    ];
    return [name, { from, column, stuckColumn, signals: signalsBehind(name) }];
  }),
);

const sourceOf = (name: SeriesName) => SOURCES.get(name) as NonNullable<ReturnType<typeof SOURCES.get>>;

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
  /** The grid's rows one after another, each with a cell for every minute of the window. */
  cells: number[];
  byMinute: number[];
  /** Each row's mean, which is known only if enough of the row's minutes have readings. */
  byRow: number[];
  mean: number;
  /** Enough of the minutes, and enough of the cells, have a reading. */
  covered: boolean;
  /** The sorted values for percentiles, cached when first needed. */
  ascending?: number[];
}

type Loaded = Readings & { name: SeriesName; before: Loaded | undefined };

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
    for (let known = this.loaded; known; known = known.before) if (known.name === name) return known;
    const cells = this.cellsOf(name);
    this.loaded = this.summariseWhole(name, cells) ?? this.summarise(name, cells);
    return this.loaded;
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
    return this.of(name).cells.slice(position * this.minutes, (position + 1) * this.minutes);
  }

  /** Each row's mean from its cell at `first` on. Unlike `byRow`, it is known if any of those cells is. */
  rowMeans(name: SeriesName, first = 0): number[] {
    const means = unknowns(this.rows.length);
    if (!this.mayHave(name)) return means;
    const { cells } = this.of(name);
    for (let row = 0; row < means.length; row++)
      means[row] = mean(cells.slice(row * this.minutes + first, (row + 1) * this.minutes));
    return means;
  }

  /** The cells of one field of `Activity`. */
  private column(start: number): number[] {
    const cells = unknowns(this.rows.length * this.minutes);
    let offset = -this.from;
    for (const row of this.rows) {
      const from = Math.max(row.from, this.from) | 0;
      activityOf(row.device).copy(start, from, Math.min(row.to, this.to) | 0, cells, offset + from);
      offset += this.minutes;
    }
    return cells;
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

  /** A new array of the series' cells. */
  cellsOf(name: SeriesName): number[] {
    const { from: source, column, stuckColumn } = sourceOf(name);
    if (typeof source === 'string') return this.column(column);
    if (typeof source === 'object') return this.combined(source);
    if (typeof source === 'function') return source(this);
    const cells = unknowns(this.rows.length * this.minutes);
    let offset = -this.from;
    for (const row of this.rows) {
      const from = Math.max(row.from, this.from) | 0;
      const to = Math.min(row.to, this.to) | 0;
      row.device.readMinutes(source, from, to, cells, offset + from);
      for (let minute = from; stuckColumn !== undefined && minute < to; minute++) {
        if (cells[offset + minute] === 0 && activityOf(row.device).at(stuckColumn, minute) === 1)
          cells[offset + minute] = Number.NaN;
      }
      offset += this.minutes;
    }
    return cells;
  }

  private combined({ of: [first, second], combine }: Combination): number[] {
    if (combine === larger && !this.mayHave(second)) return this.cellsOf(first);
    const cells = this.cellsOf(first);
    const others = this.cellsOf(second);
    for (let at = 0; at < cells.length; at++) cells[at] = combine(cells[at] as number, others[at] as number);
    return cells;
  }

  /** What `summarise` gives when no cell is missing, as is usual, in half the time. Otherwise undefined. */
  private summariseWhole(name: SeriesName, cells: number[]): Loaded | undefined {
    const { minutes } = this;
    const rows = this.rows.length;
    if (cells.length === 0 || Number.isNaN(cells[0])) return undefined;
    const byMinute = unknowns(minutes);
    const byRow = unknowns(rows);
    let total = 0;
    for (let row = 0, at = 0; row < rows; row++) {
      let rowTotal = 0;
      for (let minute = 0; minute < minutes; minute++) {
        const value = cells[at++] as number;
        rowTotal += value;
        byMinute[minute] = row === 0 ? value : (byMinute[minute] as number) + value;
      }
      if (Number.isNaN(rowTotal)) return undefined;
      total += rowTotal;
      byRow[row] = rowTotal / minutes;
    }
    for (let minute = 0; minute < minutes; minute++) byMinute[minute] = (byMinute[minute] as number) / rows;
    const mean = total / cells.length;
    return { cells, byMinute, byRow, mean, covered: true, ascending: undefined, name, before: this.loaded };
  }

  private summarise(name: SeriesName, cells: number[]): Loaded {
    const { rows, minutes } = this;
    const byMinute = unknowns(minutes);
    const byRow = unknowns(rows.length);
    let total = 0;
    let seen = 0;
    let expected = 0;
    for (let position = 0; position < rows.length; position++) {
      const row = rows[position] as GridRow;
      let rowTotal = 0;
      let rowSeen = 0;
      for (let at = position * minutes, end = at + minutes; at < end; at++) {
        const value = cells[at] as number;
        if (Number.isNaN(value)) continue;
        rowTotal += value;
        rowSeen++;
      }
      const due = Math.max(0, Math.min(row.to, this.to) - Math.max(row.from, this.from));
      total += rowTotal;
      seen += rowSeen;
      expected += due;
      if (rowSeen >= NEEDED_COVERAGE * due) byRow[position] = rowTotal / rowSeen;
    }
    let minutesSeen = 0;
    for (let minute = 0; minute < minutes && seen > 0; minute++) {
      let minuteTotal = 0;
      let rowsSeen = 0;
      for (let at = minute; at < cells.length; at += minutes) {
        const value = cells[at] as number;
        if (Number.isNaN(value)) continue;
        minuteTotal += value;
        rowsSeen++;
      }
      if (rowsSeen > 0) minutesSeen++;
      byMinute[minute] = minuteTotal / rowsSeen;
    }
    const covered = seen > 0 && minutesSeen >= NEEDED_COVERAGE * minutes && seen >= NEEDED_COVERAGE * expected;
    const mean = covered ? total / seen : Number.NaN;
    return { cells, byMinute, byRow, mean, covered, ascending: undefined, name, before: this.loaded };
  }
}
