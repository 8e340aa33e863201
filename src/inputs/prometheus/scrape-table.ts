import type { DeviceReport, Report } from '../../engine/telemetry/report.js';
import { SIGNALS } from '../../engine/telemetry/signals.js';
import { type Field, highestOf, type ReadingName, SLOWDOWN_REASONS, scaled } from '../exporters/dcgm-fields.js';
import type { Metric } from '../exporters/formats/catalogue.js';
import type { GpuSeries } from '../exporters/gpu-series.js';

/** One series within a batch. */
export interface Track {
  series: GpuSeries;
  metric: Metric;
  /** Times and values in turn, in time order. */
  samples: Float64Array;
  /** The places of the samples that belong to the scrape being read: from `first`, and before `next`. */
  first: number;
  next: number;
}

/** A track that is in the table, with the place of its reading. */
interface Source {
  track: Track;
  field: Field;
  highest: number;
  cell: number;
  /** For the series of XID errors, its value in the first scrape. */
  xid: number;
}

/** The signals that a reading of another name can give. */
const GIVES: Partial<Record<ReadingName, readonly string[]>> = {
  dutyRatio: ['duty'],
  memoryFreeBytes: ['memoryTotalBytes'],
  requestedPowerLimitWatts: ['powerLimitWatts'],
  smClockHertz: ['smClockShare'],
  throttleReasons: ['throttledShare'],
};

const NUMBERS_IN_BUFFER = 2 ** 15;
let buffer = new Float64Array(0);
let used = 0;

/** Tables share a buffer, since making one costs more than filling it. */
function unknowns(count: number): Float64Array {
  if (used + count > buffer.length)
    [buffer, used] = [new Float64Array(Math.max(count, NUMBERS_IN_BUFFER)).fill(Number.NaN), 0];
  used += count;
  return buffer.subarray(used - count, used);
}

const rowOf = ({ names }: GpuSeries, devices: readonly DeviceReport[]): number =>
  devices.findIndex(({ uuid, index }) => uuid === names.uuid && (uuid !== undefined || index === names.index));

/**
 * Nearly every scrape of a node has the same series as the one before, and differs only in their values. After
 * `NodeReader` has made a report of one, this gives the same for those that follow, with their readings in columns and
 * at a small part of the cost.
 */
export class ScrapeTable {
  private readonly devices: DeviceReport[];
  private readonly names: string[];
  private readonly sources: Source[];
  /** Where the column of each reading begins, or -1. */
  private readonly starts: ReturnType<typeof startsOf>;

  private constructor(tracks: readonly Track[], devices: readonly DeviceReport[]) {
    this.devices = devices.map(({ throttleReasons: _, xids: _xids, ...device }) => device);
    const readings = tracks.flatMap(({ metric }) => metric.field?.reading ?? []);
    this.names = [...new Set(readings.flatMap((reading) => [reading, ...(GIVES[reading] ?? [])]))];
    const startOf = (name: ReadingName): number => Math.max(-1, this.names.indexOf(name) * devices.length);
    this.starts = startsOf(startOf);
    this.sources = tracks.map((track) => {
      const field = track.metric.field as Field;
      const cell = startOf(field.reading) + rowOf(track.series, devices);
      const xid = field.reading === 'lastXid' ? (track.samples[track.first + 1] as number) : Number.NaN;
      return { track, field, highest: highestOf(field.reading), cell, xid };
    });
  }

  /** `tracks` are those that `report` was made of. There is no table for parts of cards, or for other exporters. */
  static after({ devices, problems }: Report, tracks: readonly Track[]): ScrapeTable | undefined {
    const isPlain = ({ series, metric, first, next }: Track): boolean =>
      !metric.format && series.deviceKey === series.cardKey && next - first === 2 && rowOf(series, devices) >= 0;
    if (problems || !tracks.every(isPlain)) return undefined;
    const table = new ScrapeTable(tracks, devices);
    // A reading without a job's labels takes the place of one with them.
    const isHeld = new Map(table.sources.map(({ cell, track }) => [cell, track.series.holders.length > 0]));
    const isMixed = table.sources.some(({ cell, track }) => isHeld.get(cell) !== track.series.holders.length > 0);
    const rows = new Set(tracks.map(({ series }) => rowOf(series, devices)));
    return isMixed || rows.size < devices.length ? undefined : table;
  }

  /** Undefined if the scrape needs `NodeReader`. `present` is the number of the node's tracks that have a sample in it. */
  next(at: number, seconds: number, present: number): Report | undefined {
    const { sources, names } = this;
    if (present !== sources.length) return undefined;
    const values = unknowns(names.length * this.devices.length);
    for (const { track, field, highest, cell, xid } of sources) {
      if (track.next - track.first !== 2) return undefined;
      const raw = track.samples[track.first + 1] as number;
      if ((field.reading === 'dutyRatio' && raw > 1) || (raw !== xid && !Number.isNaN(xid))) return undefined;
      const value = scaled(field, raw);
      if (value >= 0 && value <= highest && !((values[cell] as number) > value)) values[cell] = value;
    }
    for (let row = 0; row < this.devices.length; row++) this.derive(values, row);
    // Those who name the jobs of a history write into its devices.
    const devices = this.devices.map((device) => ({ ...device, signals: {} }));
    return { at, seconds, devices, columns: { ends: [at], devices: { names, values } } };
  }

  /** Does to a row what `signalsOf` does to a device's readings. */
  private derive(values: Float64Array, row: number): void {
    const { starts } = this;
    const get = (start: number): number => (start < 0 ? Number.NaN : (values[start + row] as number));
    const set = (start: number, value: number): void => {
      if (start >= 0) values[start + row] = value;
    };
    if (Number.isNaN(get(starts.duty))) set(starts.duty, get(starts.dutyRatio));
    const added = get(starts.used) + get(starts.free);
    const stated = get(starts.total) === 0 ? 0 : get(starts.total) - (get(starts.reserved) || 0);
    const total = Number.isNaN(added) ? stated : added;
    set(starts.total, total > 0 && total <= SIGNALS.memoryTotalBytes.max ? total : Number.NaN);
    if (total === 0) set(starts.used, Number.NaN);
    set(starts.power, get(starts.power) || Number.NaN);
    set(starts.limit, get(starts.limit) || get(starts.requestedLimit) || Number.NaN);
    if (starts.clock >= 0)
      set(starts.clockShare, Math.min(1, (get(starts.clock) || Number.NaN) / (get(starts.maxClock) || Number.NaN)));
    const reasons = get(starts.reasons);
    if (Number.isNaN(reasons)) return;
    set(starts.throttled, Math.sign(reasons & SLOWDOWN_REASONS));
    if (!Number.isInteger(reasons)) set(starts.reasons, Number.NaN);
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
