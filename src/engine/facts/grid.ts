import { insert } from '../../util/statistics.js';
import type { Allocation } from '../jobs/run.js';
import { larger } from '../telemetry/activity.js';
import { type ActivityColumn, activityOf, COLUMN_STARTS } from '../telemetry/activity-cache.js';
import type { Device } from '../telemetry/device.js';
import { type NumberUnit, SIGNAL_NAMES, SIGNALS, type SignalName, signalId } from '../telemetry/signals.js';

type Read = (device: Device, minute: number) => number;

/** One value for each device and minute. NaN is unknown. */
export interface Series {
  unit: NumberUnit;
  meaning: string;
  from: Read | ActivityColumn;
  /** In the minutes for which this column is set, a 0 comes from a stuck counter and counts as missing. */
  stuckWith?: 'profilingStuck' | 'presenceStuck';
}

function reading(name: SignalName): Read {
  const id = signalId(name);
  return (device, minute) => device.read(id, minute);
}

function either(first: Read, second: Read): Read {
  return (device, minute) => larger(first(device, minute), second(device, minute));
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
    return [name, { unit, meaning, from: reading(name), ...TRUSTED[name] }];
  }),
) as Record<Reported, Series>;

const [power, coresUsed, coresAllowed] = [reading('powerWatts'), reading('cpuCoresUsed'), reading('cpuCoresAllowed')];
const pcie = either(reading('pcieTxBytesPerSecond'), reading('pcieRxBytesPerSecond'));
const nvlink = either(reading('nvlinkTxBytesPerSecond'), reading('nvlinkRxBytesPerSecond'));

const DERIVED = {
  busy: { unit: 'ratio', from: 'presence', meaning: 'share of time with a kernel running, by duty or engine activity' },
  activity: { unit: 'ratio', from: 'work', meaning: 'the highest reading of any activity counter' },
  efficiency: { unit: 'ratio', from: 'efficiency', meaning: 'share of time that is not wasted' },
  powerShare: {
    unit: 'ratio',
    meaning: 'power drawn as a share of the limit; unknown for a MIG instance',
    from: (device, minute) =>
      device.info.gpuInstance === undefined ? power(device, minute) / device.powerLimitWatts : Number.NaN,
  },
  cpuShare: {
    unit: 'ratio',
    meaning: "share of the job's CPU cores in use",
    from: (device, minute) => Math.min(1, coresUsed(device, minute) / (coresAllowed(device, minute) || Number.NaN)),
  },
  pcieTraffic: { unit: 'bytesPerSecond', from: pcie, meaning: 'PCIe traffic in the busier direction' },
  nvlinkTraffic: { unit: 'bytesPerSecond', from: nvlink, meaning: 'NVLink traffic in the busier direction' },
  linkTraffic: { unit: 'bytesPerSecond', from: either(pcie, nvlink), meaning: 'the higher of PCIe and NVLink traffic' },
} satisfies Record<string, Series>;

export type SeriesName = Reported | keyof typeof DERIVED;
export const SERIES: Record<SeriesName, Series> = { ...DERIVED, ...REPORTED };

/** A window is judged only if this share of its minutes has readings. */
export const NEEDED_COVERAGE = 0.8;

/** One row of a grid: a device, and the minutes in which it counts for the subject. */
export interface GridRow {
  device: Device;
  from: number;
  to: number;
  allocation?: Allocation;
}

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

// Copying an array is far quicker than filling one, and a tick makes about a hundred for each job.
const UNKNOWNS = Array.from({ length: 1024 }, () => Number.NaN);
const unknowns = (count: number): number[] =>
  count <= UNKNOWNS.length ? UNKNOWNS.slice(0, count) : new Array<number>(count).fill(Number.NaN);

/** The readings of some devices over the minutes `from` to `to`. Each series is loaded when first asked for. */
export class Grid {
  readonly minutes: number;
  private loaded: Map<SeriesName, Readings> | undefined;

  constructor(
    readonly rows: readonly GridRow[],
    readonly from: number,
    readonly to: number,
  ) {
    this.minutes = to - from;
  }

  of(name: SeriesName): Readings {
    this.loaded ??= new Map();
    return this.loaded.get(name) ?? insert(this.loaded, name, this.summarise(this.cellsOf(SERIES[name])));
  }

  /** The cells of the row at `position`, one for each minute. */
  row(name: SeriesName, position: number): number[] {
    return this.of(name).cells.slice(position * this.minutes, (position + 1) * this.minutes);
  }

  /** The cells of one field of `Activity`. */
  column(name: ActivityColumn): number[] {
    const cells = unknowns(this.rows.length * this.minutes);
    const start = COLUMN_STARTS[name];
    let offset = -this.from;
    for (const row of this.rows) {
      const from = Math.max(row.from, this.from);
      activityOf(row.device).copy(start, from, Math.min(row.to, this.to), cells, offset + from);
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

  private cellsOf({ from: read, stuckWith }: Series): number[] {
    if (typeof read === 'string') return this.column(read);
    const cells = unknowns(this.rows.length * this.minutes);
    let offset = -this.from;
    for (const { device, from, to } of this.rows) {
      const end = Math.min(to, this.to);
      for (let minute = Math.max(from, this.from); minute < end; minute++) {
        const value = read(device, minute);
        if (value !== 0 || !stuckWith || !activityOf(device).read(minute)[stuckWith]) cells[offset + minute] = value;
      }
      offset += this.minutes;
    }
    return cells;
  }

  private summarise(cells: number[]): Readings {
    const { rows, minutes } = this;
    const [byMinute, rowsSeen, byRow] = [unknowns(minutes), unknowns(minutes), unknowns(rows.length)];
    for (let minute = 0; minute < minutes; minute++) byMinute[minute] = rowsSeen[minute] = 0;
    let total = 0;
    let seen = 0;
    let expected = 0;
    for (let position = 0; position < rows.length; position++) {
      const row = rows[position] as GridRow;
      let rowTotal = 0;
      let rowSeen = 0;
      for (let minute = 0; minute < minutes; minute++) {
        const value = cells[position * minutes + minute] as number;
        if (Number.isNaN(value)) continue;
        byMinute[minute] = (byMinute[minute] as number) + value;
        rowsSeen[minute] = (rowsSeen[minute] as number) + 1;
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
    for (let minute = 0; minute < minutes; minute++) {
      if (rowsSeen[minute]) minutesSeen++;
      byMinute[minute] = (byMinute[minute] as number) / (rowsSeen[minute] as number);
    }
    const covered = seen > 0 && minutesSeen >= NEEDED_COVERAGE * minutes && seen >= NEEDED_COVERAGE * expected;
    return { cells, byMinute, byRow, mean: covered ? total / seen : Number.NaN, covered, ascending: undefined };
  }
}
