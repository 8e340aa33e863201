import { cellOf, type ReadingTable } from './columns.js';
import { type DeviceReport, HOST_MEMORY, isHostMemory, isThrottled, type Report } from './report.js';
import { isPossible, NO_SIGNALS, SIGNAL_NAMES, SIGNALS, type SignalId, type SignalName, signalId } from './signals.js';
import { secondOf } from './track.js';

const DIVIDED: readonly SignalName[] = ['cpuCoresAllowed', 'cpuCoresUsed', 'readBytesPerSecond', 'writeBytesPerSecond'];
const COPIED: readonly SignalName[] = ['cpuThrottledShare', 'ioWaitShare'];
const OF_GROUP = [...DIVIDED, ...COPIED];

const MEMORY_USED = signalId('memoryUsedBytes');
const MEMORY_PEAK = signalId('memoryPeakBytes');
const THROTTLED = signalId('throttledShare');
const NETWORK = signalId('networkBytesPerSecond');
/** Where the clock event mask is among a device's readings. It follows the signals. */
export const THROTTLE_MASK = SIGNAL_NAMES.length;

const IDS = new Map<string, SignalId>([...SIGNAL_NAMES, 'throttleReasons'].map((name, id) => [name, id]));
const MAXIMUM = Float64Array.from([...SIGNAL_NAMES.map((name) => SIGNALS[name].max), Number.MAX_SAFE_INTEGER]);

export const groupOf = (device: DeviceReport): string | undefined =>
  device.processes?.find(({ group }) => group)?.group;

const values = new Float64Array(IDS.size);

let lastColumns: { names: readonly string[]; ids: (SignalId | undefined)[] } = { names: [], ids: [] };

/** Nearly every report has the same columns as the one before, and comparing names is quicker than looking them up. */
function idsOf(names: readonly string[]): (SignalId | undefined)[] {
  const known = lastColumns.names;
  if (names !== known && (names.length !== known.length || names.some((name, at) => name !== known[at])))
    lastColumns = { names, ids: names.map((name) => IDS.get(name)) };
  return lastColumns.ids;
}

function readColumns(cells: ReadingTable['values'], ids: (SignalId | undefined)[], first: number, apart: number): void {
  for (let column = 0, at = first; column < ids.length; column++, at += apart) {
    const id = ids[column];
    const value = cells[at] as number;
    if (id !== undefined && value >= 0 && value <= (MAXIMUM[id] as number)) values[id] = value;
  }
}

/** Reads a report's numbers one device and interval at a time, whether they came in columns or with each device. */
export class ReportReadings {
  readonly ends: readonly number[];
  /** Each column's signal. It is undefined for a name that this release does not know. */
  private readonly ids: (SignalId | undefined)[];
  /** Each device's position in the report's groups, or -1. */
  private readonly groupRows: number[] | undefined;
  private isSummable: boolean | undefined;

  constructor(private readonly report: Report) {
    const { columns, devices, groups } = report;
    this.ends = columns?.ends ?? [report.at];
    this.ids = columns ? idsOf(columns.devices.names) : [];
    this.groupRows = groups && devices.map(groupOf).map((own) => groups.findIndex(({ key }) => key === own));
  }

  /**
   * The signals of the device at `row`, with its part of the job's host use and of the node's traffic, and its memory
   * peak. They are by signal id, NaN where absent, and overwritten by the next call.
   */
  of(row: number, interval: number): Float64Array {
    const { ids, ends } = this;
    const { devices, columns, host } = this.report;
    const { signals, throttleReasons = Number.NaN } = devices[row] as DeviceReport;
    for (let id = 0; id < THROTTLE_MASK; id++) values[id] = Number.NaN;
    values[THROTTLE_MASK] = throttleReasons;
    if (signals !== NO_SIGNALS)
      for (const name in signals) values[signalId(name as SignalName)] = signals[name as SignalName] ?? Number.NaN;
    if (columns) readColumns(columns.devices.values, ids, row * ends.length + interval, devices.length * ends.length);

    const [used, mask] = [values[MEMORY_USED] as number, values[THROTTLE_MASK] as number];
    if (!Number.isNaN(used)) values[MEMORY_PEAK] = Math.max(used, values[MEMORY_PEAK] || 0);
    if (!Number.isNaN(mask) && Number.isNaN(values[THROTTLED])) values[THROTTLED] = Number(isThrottled(mask));
    if (host || columns?.host) this.addTraffic(interval);
    const group = this.groupRows?.[row] ?? -1;
    if (group >= 0) this.addHostUse(group, interval);
    return values;
  }

  /**
   * Sums a device's signals into `sums`, over the intervals from `first` and before `last`, and gives the latest of each
   * as `of` does. Returns undefined unless the devices' columns are all that the report has.
   */
  sumOf(
    row: number,
    bounds: readonly number[],
    first: number,
    last: number,
    sums: Uint32Array,
  ): Float64Array | undefined {
    const { ids, ends } = this;
    const { devices, columns } = this.report;
    this.isSummable ??= this.hasOnlyDeviceColumns();
    if (!columns || !this.isSummable) return undefined;
    const cells = columns.devices.values;
    for (let id = 0; id < values.length; id++) values[id] = Number.NaN;
    sums[MEMORY_PEAK] = 0;
    for (let column = 0; column < ids.length; column++) {
      const id = ids[column];
      if (id === undefined) continue;
      const start = (column * devices.length + row) * ends.length;
      const maximum = MAXIMUM[id] as number;
      let sum = 0;
      let highest = -1;
      let latest = Number.NaN;
      let oneSecond = 0;
      for (let at = first; at < last; at++) {
        const value = cells[start + at] as number;
        const seconds = (bounds[at + 1] as number) - (bounds[at] as number);
        if (!(value >= 0 && value <= maximum && seconds > 0)) continue;
        if (value !== latest && id !== THROTTLE_MASK) oneSecond = secondOf(id, value);
        latest = value;
        if (value > highest) highest = value;
        sum += oneSecond * seconds;
      }
      if (highest >= 0) values[id] = latest;
      if (id !== MEMORY_PEAK && id !== THROTTLE_MASK) sums[id] = sum;
      if (highest < 0 || (id !== MEMORY_USED && id !== MEMORY_PEAK)) continue;
      values[MEMORY_PEAK] = highest;
      sums[MEMORY_PEAK] = Math.max(sums[MEMORY_PEAK], secondOf(MEMORY_PEAK, highest));
    }
    return values;
  }

  /** The report's groups, each with the most host memory that it used and was allowed in any interval. */
  groupsAtPeak(): Report['groups'] {
    const { groups, columns } = this.report;
    if (!columns?.groups) return groups;
    return groups?.map(({ key, signals }, row) => {
      const peaks = { ...signals };
      for (const name of HOST_MEMORY) {
        for (const interval of this.ends.keys()) {
          const bytes = this.groupCell(name, row, interval);
          if (isHostMemory(bytes)) peaks[name] = Math.max(bytes, peaks[name] ?? 0);
        }
      }
      return { key, signals: peaks };
    });
  }

  /** Whether each signal has one column at most, and comes from nowhere else, not even from the clock event mask. */
  private hasOnlyDeviceColumns(): boolean {
    const { ids } = this;
    const { devices, columns, host, groups } = this.report;
    if (!columns || columns.host || host || groups) return false;
    if (ids.some((id, column) => id !== undefined && ids.indexOf(id) !== column)) return false;
    for (const { signals, throttleReasons } of devices) {
      if (throttleReasons !== undefined) return false;
      for (const _ in signals) return false;
    }
    const [masks, shares] = [ids.indexOf(THROTTLE_MASK), ids.indexOf(THROTTLED)];
    const [cells, length] = [columns.devices.values, devices.length * this.ends.length];
    for (let at = 0; masks >= 0 && at < length; at++) {
      const share = shares < 0 ? Number.NaN : (cells[shares * length + at] as number);
      if (!Number.isNaN(cells[masks * length + at]) && !(share >= 0 && share <= 1)) return false;
    }
    return true;
  }

  private groupCell(name: string, row: number, interval: number): number {
    const { groups = [], columns } = this.report;
    return cellOf(columns?.groups, name, { row, rows: groups.length, interval, intervals: this.ends.length });
  }

  private addTraffic(interval: number): void {
    const { host, columns, devices } = this.report;
    const place = { row: 0, rows: 1, interval, intervals: this.ends.length };
    const ethernet = host?.networkBytesPerSecond ?? cellOf(columns?.host, 'networkBytesPerSecond', place);
    const infiniband = host?.infinibandBytesPerSecond ?? cellOf(columns?.host, 'infinibandBytesPerSecond', place);
    if (Number.isNaN(ethernet) && Number.isNaN(infiniband)) return;
    values[NETWORK] = Math.max(0, (ethernet || 0) + (infiniband || 0)) / devices.length;
  }

  private addHostUse(group: number, interval: number): void {
    const totals = this.report.groups?.[group]?.signals;
    let gpus = 0;
    for (const other of this.groupRows ?? []) if (other === group) gpus++;
    for (const name of OF_GROUP) {
      const total = totals?.[name] ?? this.groupCell(name, group, interval);
      if (isPossible(name, total)) values[signalId(name)] = DIVIDED.includes(name) ? total / gpus : total;
    }
  }
}
