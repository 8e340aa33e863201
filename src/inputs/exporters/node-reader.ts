import { holderId } from '../../engine/jobs/claims.js';
import { type DeviceReport, type Holder, REPORT_LIMITS, type Report } from '../../engine/telemetry/report.js';
import { DAY } from '../../util/time.js';
import { type Field, type ReadingName, type Readings, readField, signalsOf } from './dcgm-fields.js';
import type { Metric } from './formats/catalogue.js';
import type { GpuSeries } from './gpu-series.js';

interface Device {
  series: GpuSeries;
  /** The series that was added last, whose holders need not be added again. */
  lastSeries: GpuSeries | undefined;
  readings: Readings;
  /** Readings labelled with a job or pod. On a shared GPU they are copies or parts, so unlabelled ones win. */
  heldReadings?: Readings;
  holders?: Map<string, Holder>;
  /** Each container's part of each reading, where the holders have only fractions of the device. */
  fractions?: Map<string, [ReadingName, number]>;
}

/** These describe the entire card, and are repeated on each of its MIG instances. */
const BOARD_READINGS: ReadingName[] = ['powerWatts', 'powerLimitWatts', 'requestedPowerLimitWatts', 'lastXid'];
const CLOCK_READINGS: ReadingName[] = ['smClockHertz', 'maxSmClockHertz', 'throttleReasons'];

const PERCENT_AS_RATIO =
  'DCGM_FI_DEV_GPU_UTIL_RATIO is above 1, so it is ignored; before exporter 4.9, list DCGM_FI_DEV_GPU_UTIL instead';

/** Replaces a partitioned card by its instances; the first of them carries the board's readings. */
function foldCard(parent: Device | undefined, instances: Device[]): void {
  for (const [place, { readings }] of instances.entries()) {
    for (const name of CLOCK_READINGS) readings[name] ??= parent?.readings[name];
    for (const name of BOARD_READINGS)
      readings[name] = place > 0 ? undefined : (readings[name] ?? parent?.readings[name]);
    // The card's total cannot stand in for the instance's, but with one instance all use is its own.
    if (instances.length === 1 && readings.memoryFreeBytes === undefined)
      readings.memoryUsedBytes ??= parent?.readings.memoryUsedBytes;
  }
}

function totalsOf(parts: Iterable<[ReadingName, number]>): Readings {
  const totals: Readings = {};
  for (const [name, value] of parts) totals[name] = (totals[name] ?? 0) + value;
  // Containers' kernels overlap, so their shares of the time can add up to more than all of it.
  if (totals.duty !== undefined) totals.duty = Math.min(1, totals.duty);
  return totals;
}

function byPosition({ series: { names: a } }: Device, { series: { names: b } }: Device): number {
  return (a.index ?? 0) - (b.index ?? 0) || (a.gpuInstance ?? -1) - (b.gpuInstance ?? -1);
}

/** Turns one node's samples into reports, scrape after scrape. */
export class NodeReader {
  /**
   * Made anew for each scrape. A map that waited for the next one would be old to the garbage collector by then, and
   * would make all that is put in it outlive the young generation.
   */
  private devices: Map<string, Device> | undefined;
  private readonly lastXids = new Map<string, number>();
  private sawPercentAsRatio = false;
  private distrustRatioUntil = Number.NEGATIVE_INFINITY;

  /** A series of a field that we do not read still shows that the device is there, and who holds it. */
  add(series: GpuSeries, field: Field | undefined, raw: number): void {
    this.devices ??= new Map();
    let device = this.devices.get(series.deviceKey);
    if (!device) {
      if (this.devices.size >= REPORT_LIMITS.devicesInReport) return;
      device = { series, lastSeries: undefined, readings: {}, heldReadings: undefined, holders: undefined };
      this.devices.set(series.deviceKey, device);
    }
    for (const holder of series === device.lastSeries ? [] : series.holders) {
      device.holders ??= new Map();
      if (device.holders.size < REPORT_LIMITS.processesOnDevice) device.holders.set(holderId(holder), holder);
    }
    device.lastSeries = series;
    if (!field) return;
    if (field.reading === 'dutyRatio' && raw > 1 && raw <= 100) this.sawPercentAsRatio = true;
    const value = readField(field, raw);
    if (value === undefined) return;
    if (series.holders.length > 0) device.heldReadings ??= {};
    const readings = (series.holders.length > 0 && device.heldReadings) || device.readings;
    readings[field.reading] = Math.max(value, readings[field.reading] ?? 0);
  }

  /** Adds a sample of any exporter's metric. */
  addMetric(series: GpuSeries, { field, naming, format }: Metric, raw: number): void {
    if (naming === 'slurmJob' && Number.isSafeInteger(raw) && raw > 0 && series.holders.length === 0)
      this.add({ ...series, holders: [{ slurmJob: String(raw) }] }, undefined, raw);
    else this.add(series, format?.fractions ? undefined : field, raw);
    const device = format?.fractions && this.devices?.get(series.deviceKey);
    if (!device) return;
    device.fractions ??= new Map();
    const value = field && readField(field, raw);
    // The key keeps one part from counting twice where it has two names.
    if (field && value !== undefined)
      device.fractions.set(JSON.stringify([field.reading, series.holders]), [field.reading, value]);
  }

  /** The report of everything added since the last one. */
  take(at: number, seconds: number): Report {
    // Dropping only the values above 1 would leave the zeros, and make a busy GPU look idle.
    if (this.sawPercentAsRatio) this.distrustRatioUntil = at + DAY;
    this.sawPercentAsRatio = false;
    const distrustRatio = at < this.distrustRatioUntil;
    const taken = this.takeDevices();
    const devices = taken.map((device) => this.reportOf(device, distrustRatio));
    if (this.lastXids.size > taken.length) {
      const present = new Set(taken.map(({ series }) => series.deviceKey));
      for (const key of this.lastXids.keys()) if (!present.has(key)) this.lastXids.delete(key);
    }
    return distrustRatio ? { at, seconds, devices, problems: [PERCENT_AS_RATIO] } : { at, seconds, devices };
  }

  private takeDevices(): Device[] {
    const all = this.devices ?? new Map<string, Device>();
    this.devices = undefined;
    const devices = [...all.values()].sort(byPosition);
    const instancesOf = new Map<string, Device[]>();
    for (const device of devices) {
      const { vendor, cardKey, deviceKey } = device.series;
      if (device.heldReadings) device.readings = Object.assign(device.heldReadings, device.readings);
      if (device.fractions) device.readings = Object.assign(totalsOf(device.fractions.values()), device.readings);
      if (deviceKey === cardKey) continue;
      // On a part of a card the usual duty is 0 or absent, or on AMD's partition 0 the entire card's.
      device.readings.duty = device.readings.dieDuty;
      device.readings.dutyRatio = undefined;
      if (vendor === 'nvidia') instancesOf.set(cardKey, [...(instancesOf.get(cardKey) ?? []), device]);
    }
    for (const [cardKey, instances] of instancesOf) foldCard(all.get(cardKey), instances);
    return devices.filter(({ series }) => !instancesOf.has(series.deviceKey));
  }

  private reportOf(device: Device, distrustRatio: boolean): DeviceReport {
    const { series, readings, holders } = device;
    if (distrustRatio) readings.dutyRatio = undefined;
    const report: DeviceReport = { signals: signalsOf(readings), ...series.names };
    if (holders) report.holders = [...holders.values()];
    if (device.fractions) report.shared = true;
    if (Number.isInteger(readings.throttleReasons)) report.throttleReasons = readings.throttleReasons;
    // The gauge keeps the last code for ever, and newer exporters omit it until there is one.
    const before = this.lastXids.get(series.deviceKey);
    const xid = Math.round(readings.lastXid ?? before ?? 0);
    if (before !== undefined && xid !== before && xid > 0) report.xids = [xid];
    this.lastXids.set(series.deviceKey, xid);
    return report;
  }
}
