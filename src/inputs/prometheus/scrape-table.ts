import type { DeviceReport, Report } from '../../engine/telemetry/report.js';
import { SIGNALS } from '../../engine/telemetry/signals.js';
import { insert } from '../../util/statistics.js';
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

/** The samples of one scrape: from `at`, and before `until`. */
export interface ScrapeTimes {
  at: number;
  until: number;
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

/** How many of the scrapes that follow have one sample of the track if the last had, and none if it had none. */
function scrapesAlike({ metric, samples, first, next }: Track, scrapes: readonly ScrapeTimes[], most: number): number {
  const reading = metric.field?.reading;
  if (next === first) {
    const resumesAt = next < samples.length ? (samples[next] as number) : Number.POSITIVE_INFINITY;
    while (most > 0 && (scrapes[most - 1] as ScrapeTimes).until > resumesAt) most--;
    return most;
  }
  let count = 0;
  for (let place = next; count < most && place < samples.length; place += 2, count++) {
    const { at, until } = scrapes[count] as ScrapeTimes;
    const time = samples[place] as number;
    if (time < at || time >= until || (place + 2 < samples.length && (samples[place + 2] as number) < until)) break;
    // `NodeReader` remembers these from one scrape to the next.
    if (reading === 'lastXid' && samples[place + 1] !== samples[first + 1]) break;
    if (reading === 'dutyRatio' && (samples[place + 1] as number) > 1) break;
  }
  return count;
}

/** Parts of cards and other exporters need more than a table does, and so do two series that disagree on the job. */
function arePlain(tracks: readonly Track[], devices: readonly DeviceReport[]): boolean {
  const isHeld = new Map<number, boolean>();
  for (const { series, metric, first, next } of tracks) {
    const [row, held] = [rowOf(series, devices), series.holders.length > 0];
    if (metric.format || series.deviceKey !== series.cardKey || next - first !== 2 || row < 0) return false;
    if ((isHeld.get(row) ?? insert(isHeld, row, held)) !== held) return false;
  }
  return isHeld.size === devices.length;
}

/**
 * Nearly every scrape of a node has the same series as the one before, and differs only in their values. After
 * `NodeReader` has made a report of one, this gives the same for those that follow, with their readings in columns and
 * at a small part of the cost.
 */
export class ScrapeTable {
  private readonly devices: DeviceReport[];
  private readonly names: string[];
  /** One scrape's columns after another's. */
  private readonly values: Float64Array;
  private readonly width: number;
  /** Where the column of each reading begins within a scrape, or -1. */
  private readonly starts: ReturnType<typeof startsOf>;
  private taken = 0;

  private constructor(tracks: readonly Track[], devices: readonly DeviceReport[], count: number) {
    this.devices = devices.map(({ throttleReasons: _, xids: _xids, ...device }) => ({ ...device, signals: {} }));
    const readings = tracks.map(({ metric }) => (metric.field as Field).reading);
    this.names = [...new Set([...new Set(readings)].flatMap((reading) => [reading, ...(GIVES[reading] ?? [])]))];
    const startOf = (name: ReadingName): number => Math.max(-1, this.names.indexOf(name) * devices.length);
    this.starts = startsOf(startOf);
    this.width = this.names.length * devices.length;
    this.values = new Float64Array(count * this.width).fill(Number.NaN);
    for (const track of tracks)
      this.fill(track, startOf((track.metric.field as Field).reading) + rowOf(track.series, devices));
    for (let start = 0; start < this.values.length; start += this.width)
      for (let row = 0; row < devices.length; row++) this.derive(start + row);
  }

  /** Takes from a node's `tracks` as many of the `scrapes` after `report` as are like it. Undefined if none is. */
  static after(
    { devices, problems }: Report,
    tracks: readonly Track[],
    scrapes: readonly ScrapeTimes[],
  ): ScrapeTable | undefined {
    const present = tracks.filter(({ first, next }) => next > first);
    if (problems || !arePlain(present, devices)) return undefined;
    const count = tracks.reduce((most, track) => scrapesAlike(track, scrapes, most), scrapes.length);
    return count > 0 ? new ScrapeTable(present, devices, count) : undefined;
  }

  /** The next scrape's report, or undefined when there is no more. */
  take(at: number, seconds: number): Report | undefined {
    const { names, taken, width } = this;
    if (taken === this.values.length) return undefined;
    this.taken += width;
    // Those who name the jobs of a history write into its devices.
    const devices = this.devices.map((device) => {
      const copy = { ...device };
      copy.signals = {};
      return copy;
    });
    const values = this.values.subarray(taken, taken + width);
    return { at, seconds, devices, columns: { ends: [at], devices: { names, values } } };
  }

  private fill(track: Track, firstCell: number): void {
    const { values, width } = this;
    const field = track.metric.field as Field;
    const highest = highestOf(field.reading);
    let place = track.next;
    for (let cell = firstCell; cell < values.length; cell += width, place += 2) {
      const value = scaled(field, track.samples[place + 1] as number);
      if (value >= 0 && value <= highest && !((values[cell] as number) > value)) values[cell] = value;
    }
    track.next = place;
  }

  private get(start: number, row: number): number {
    return start < 0 ? Number.NaN : (this.values[start + row] as number);
  }

  private set(start: number, row: number, value: number): void {
    if (start >= 0) this.values[start + row] = value;
  }

  /** Does to a row what `signalsOf` does to a device's readings. */
  private derive(row: number): void {
    const { starts } = this;
    if (Number.isNaN(this.get(starts.duty, row))) this.set(starts.duty, row, this.get(starts.dutyRatio, row));
    const added = this.get(starts.used, row) + this.get(starts.free, row);
    const stated =
      this.get(starts.total, row) === 0 ? 0 : this.get(starts.total, row) - (this.get(starts.reserved, row) || 0);
    const total = Number.isNaN(added) ? stated : added;
    this.set(starts.total, row, total > 0 && total <= SIGNALS.memoryTotalBytes.max ? total : Number.NaN);
    if (total === 0) this.set(starts.used, row, Number.NaN);
    this.set(starts.power, row, this.get(starts.power, row) || Number.NaN);
    this.set(starts.limit, row, this.get(starts.limit, row) || this.get(starts.requestedLimit, row) || Number.NaN);
    if (starts.clock >= 0)
      this.set(
        starts.clockShare,
        row,
        Math.min(1, (this.get(starts.clock, row) || Number.NaN) / (this.get(starts.maxClock, row) || Number.NaN)),
      );
    const reasons = this.get(starts.reasons, row);
    if (Number.isNaN(reasons)) return;
    this.set(starts.throttled, row, Math.sign(reasons & SLOWDOWN_REASONS));
    if (!Number.isInteger(reasons)) this.set(starts.reasons, row, Number.NaN);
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
