import type { DeviceReport, Report } from '../../engine/telemetry/report.js';
import { NO_SIGNALS, SIGNALS } from '../../engine/telemetry/signals.js';
import { insert } from '../../util/statistics.js';
import { type Field, highestOf, type ReadingName, SLOWDOWN_REASONS, scaled } from './dcgm-fields.js';
import type { Metric } from './formats/catalogue.js';
import type { GpuSeries } from './gpu-series.js';

export interface MetricSeries {
  series: GpuSeries;
  metric: Metric;
}

/** The signals that a reading of another name can give. */
const GIVES: Partial<Record<ReadingName, readonly string[]>> = {
  dutyRatio: ['duty'],
  memoryFreeBytes: ['memoryTotalBytes'],
  requestedPowerLimitWatts: ['powerLimitWatts'],
  smClockHertz: ['smClockShare'],
  throttleReasons: ['throttledShare'],
};

const rowOf = ({ names }: GpuSeries, devices: readonly DeviceReport[]): number =>
  devices.findIndex(({ uuid, index }) => uuid === names.uuid && (uuid !== undefined || index === names.index));

/** Parts of cards and other exporters need more than a layout does, and so do two series that disagree on the job. */
function arePlain(all: readonly MetricSeries[], devices: readonly DeviceReport[]): boolean {
  const isHeld = new Map<number, boolean>();
  for (const { series, metric } of all) {
    const [row, held] = [rowOf(series, devices), series.holders.length > 0];
    if (metric.format || series.deviceKey !== series.cardKey || row < 0) return false;
    if ((isHeld.get(row) ?? insert(isHeld, row, held)) !== held) return false;
  }
  return isHeld.size === devices.length;
}

/** False for most metrics, whose every value fits. */
export const mayNotFitLayout = ({ field }: Metric): boolean =>
  field?.reading === 'lastXid' || field?.reading === 'dutyRatio';

/** Whether a value can go into a layout. `NodeReader` remembers the others from one scrape to the next. */
export function fitsLayout({ field }: Metric, raw: number, rawBefore: number): boolean {
  return field?.reading === 'lastXid' ? raw === rawBefore : !(field?.reading === 'dutyRatio' && raw > 1);
}

const get = (values: Float64Array, start: number, row: number): number =>
  start < 0 ? Number.NaN : (values[start + row] as number);

function set(values: Float64Array, start: number, row: number, value: number): void {
  if (start >= 0) values[start + row] = value;
}

/** Of two series for one reading, the higher counts. */
function enter(values: Float64Array, cell: number, value: number, highest: number): void {
  if (value >= 0 && value <= highest && !((values[cell] as number) > value)) values[cell] = value;
}

/** Fields without a value are left out too, since each scrape's devices are written to the log. */
function withoutReadings({ throttleReasons: _, xids: _xids, ...device }: DeviceReport): DeviceReport {
  const stated = Object.entries(device).filter(([, value]) => value !== undefined);
  return Object.assign(Object.fromEntries(stated), { signals: NO_SIGNALS });
}

/**
 * Nearly every scrape of a node has the same series as the one before, and differs only in their values. After
 * `NodeReader` has made a report of one, this gives the same for those that follow, with their readings in columns and
 * at a small part of the cost.
 */
export class ScrapeLayout {
  /** How many values one scrape has. */
  readonly width: number;
  /** They have no readings of their own. */
  readonly devices: DeviceReport[];
  private readonly names: string[];
  /** For each series: its field, and its place among a scrape's values. */
  private readonly fields: Field[];
  private readonly cells: number[];
  private readonly highest: number[];
  /** Where the column of each reading begins within a scrape, or -1. */
  private readonly starts: ReturnType<typeof startsOf>;

  private constructor(all: readonly MetricSeries[], devices: readonly DeviceReport[]) {
    this.devices = devices.map(withoutReadings);
    this.fields = all.map(({ metric }) => metric.field as Field);
    const readings = new Set(this.fields.map(({ reading }) => reading));
    this.names = [...new Set([...readings].flatMap((reading) => [reading, ...(GIVES[reading] ?? [])]))];
    const startOf = (name: ReadingName): number => Math.max(-1, this.names.indexOf(name) * devices.length);
    this.starts = startsOf(startOf);
    this.width = this.names.length * devices.length;
    this.cells = all.map(({ series, metric }) => startOf((metric.field as Field).reading) + rowOf(series, devices));
    this.highest = this.fields.map(({ reading }) => highestOf(reading));
  }

  /** `all` are the series from which `report` was made. Undefined if they need `NodeReader` every time. */
  static after({ devices, problems }: Report, all: readonly MetricSeries[]): ScrapeLayout | undefined {
    return problems || !arePlain(all, devices) ? undefined : new ScrapeLayout(all, devices);
  }

  /** Room for the values of some scrapes, one after another. */
  emptyValues(scrapes: number): Float64Array {
    return new Float64Array(scrapes * this.width).fill(Number.NaN);
  }

  /** Enters a sample of the series at `position` for the scrape whose values begin at `start`. */
  put(values: Float64Array, start: number, position: number, raw: number): void {
    const value = scaled(this.fields[position] as Field, raw);
    enter(values, start + (this.cells[position] as number), value, this.highest[position] as number);
  }

  /** Does what `put` does for every scrape in `values`, with every second number of `samples` from `first` on. */
  putSeries(values: Float64Array, position: number, samples: Float64Array, first: number): void {
    const { width } = this;
    const field = this.fields[position] as Field;
    const highest = this.highest[position] as number;
    for (let cell = this.cells[position] as number, place = first; cell < values.length; cell += width, place += 2)
      enter(values, cell, scaled(field, samples[place] as number), highest);
  }

  /** The report of one scrape, once all its samples have been put in `values`. */
  reportOf(values: Float64Array, at: number, seconds: number): Report {
    const { devices, names } = this;
    for (let row = 0; row < devices.length; row++) this.deriveRow(values, row);
    return { at, seconds, devices, columns: { ends: [at], devices: { names, values } } };
  }

  /** Does to a row what `signalsOf` does to a device's readings. */
  private deriveRow(values: Float64Array, row: number): void {
    const { starts } = this;
    if (Number.isNaN(get(values, starts.duty, row))) set(values, starts.duty, row, get(values, starts.dutyRatio, row));
    const added = get(values, starts.used, row) + get(values, starts.free, row);
    const stated =
      get(values, starts.total, row) === 0
        ? 0
        : get(values, starts.total, row) - (get(values, starts.reserved, row) || 0);
    const total = Number.isNaN(added) ? stated : added;
    set(values, starts.total, row, total > 0 && total <= SIGNALS.memoryTotalBytes.max ? total : Number.NaN);
    if (total === 0) set(values, starts.used, row, Number.NaN);
    set(values, starts.power, row, get(values, starts.power, row) || Number.NaN);
    set(
      values,
      starts.limit,
      row,
      get(values, starts.limit, row) || get(values, starts.requestedLimit, row) || Number.NaN,
    );
    if (starts.clock >= 0)
      set(
        values,
        starts.clockShare,
        row,
        Math.min(1, (get(values, starts.clock, row) || Number.NaN) / (get(values, starts.maxClock, row) || Number.NaN)),
      );
    const reasons = get(values, starts.reasons, row);
    if (Number.isNaN(reasons)) return;
    set(values, starts.throttled, row, Math.sign(reasons & SLOWDOWN_REASONS));
    if (!Number.isInteger(reasons)) set(values, starts.reasons, row, Number.NaN);
  }
}

const startsOf = (startOf: (name: ReadingName) => number) => ({
  duty: startOf('duty'),
  dutyRatio: startOf('dutyRatio'),
  used: startOf('memoryUsedBytes'),
  free: startOf('memoryFreeBytes'),
  total: startOf('memoryTotalBytes'),
  reserved: startOf('memoryReservedBytes'),
  power: startOf('powerWatts'),
  limit: startOf('powerLimitWatts'),
  requestedLimit: startOf('requestedPowerLimitWatts'),
  clock: startOf('smClockHertz'),
  maxClock: startOf('maxSmClockHertz'),
  clockShare: startOf('smClockShare'),
  reasons: startOf('throttleReasons'),
  throttled: startOf('throttledShare'),
});
