import type { ReportBody } from '../../engine/telemetry/report.js';
import type { SignalName, Signals } from '../../engine/telemetry/signals.js';
import { insert } from '../../util/statistics.js';
import type { DeviceNames } from '../exporters/gpu-series.js';

interface Total {
  sum: number;
  count: number;
}

/** One GPU or MIG instance of a recording, with the plain statistics of its samples. */
export class RecordedGpu {
  samples = 0;
  peakMemoryBytes: number | undefined;
  /** The process that wrote the log was seen to use this GPU. */
  usedByLogger = false;
  /** Whether a scheduler gave this GPU to the logged run, where the log says. */
  isAllocated: boolean | undefined;
  private readonly totals = new Map<SignalName, Total>();
  /** The totals of the signals that `addCells` was given last, in their order. */
  private inOrder: { signals: readonly SignalName[]; totals: (Total | undefined)[]; used: number } | undefined;

  constructor(
    readonly node: string,
    readonly names: DeviceNames,
    /** Counts a recording's GPUs from 0, so that what is kept about each can be in an array. */
    readonly serial: number,
  ) {}

  add(signals: Signals): void {
    this.samples++;
    for (const key in signals) {
      const total = this.totalOf(key as SignalName);
      total.sum += signals[key as SignalName] ?? 0;
      total.count++;
    }
    this.notePeak(signals.memoryPeakBytes ?? signals.memoryUsedBytes ?? Number.NaN);
  }

  /** Adds a table's sample. There is a column for each of `signals`, with NaN for no reading. */
  addCells(signals: readonly SignalName[], columns: readonly Float64Array[], place: number): void {
    this.samples++;
    if (this.inOrder?.signals !== signals)
      this.inOrder = { signals, totals: signals.map(() => undefined), used: signals.indexOf('memoryUsedBytes') };
    const { totals, used } = this.inOrder;
    for (let at = 0; at < columns.length; at++) {
      const value = (columns[at] as Float64Array)[place] as number;
      if (Number.isNaN(value)) continue;
      totals[at] ??= this.totalOf(signals[at] as SignalName);
      const total = totals[at] as Total;
      total.sum += value;
      total.count++;
      if (at === used) this.notePeak(value);
    }
  }

  /** Each signal's mean, over the samples that have a value for it. */
  get mean(): Signals {
    return Object.fromEntries([...this.totals].map(([name, { sum, count }]) => [name, sum / count]));
  }

  private totalOf(name: SignalName): Total {
    return this.totals.get(name) ?? insert(this.totals, name, { sum: 0, count: 0 });
  }

  private notePeak(bytes: number): void {
    if (bytes > (this.peakMemoryBytes ?? -1)) this.peakMemoryBytes = bytes;
  }
}

/** The GPUs that a recording has shown so far. */
export class RecordedGpus {
  private readonly nodes = new Map<string, Map<string | number | undefined, RecordedGpu>>();
  /** The jobs, or else the users, whose processes were seen. */
  readonly tenants = new Set<string>();
  /** An exporter's label, or the sender itself, has named a GPU's job. */
  namesJobs = false;
  private count = 0;

  gpu(node: string, names: DeviceNames): RecordedGpu {
    const { uuid, index, gpuInstance } = names;
    const key = gpuInstance === undefined ? (uuid ?? index) : `${uuid ?? index}/${gpuInstance}`;
    let gpu = this.nodes.get(node)?.get(key);
    if (!gpu) {
      const { model, pciBusId, migProfile } = names;
      gpu = new RecordedGpu(node, { uuid, index, model, pciBusId, gpuInstance, migProfile }, this.count++);
      this.nodes.set(node, (this.nodes.get(node) ?? new Map()).set(key, gpu));
    }
    return gpu;
  }

  addBody({ node, reports }: ReportBody): void {
    for (const device of reports.flatMap(({ devices }) => devices)) {
      this.gpu(node, device).add(device.signals);
      this.namesJobs ||= Boolean(device.job ?? device.holders?.length);
      for (const { slurmJob, sluid, user } of device.processes ?? []) {
        if (user !== 'root') this.tenants.add(slurmJob ?? sluid ?? user ?? '');
      }
    }
  }

  onNode(node: string): RecordedGpu[] {
    return [...(this.nodes.get(node)?.values() ?? [])];
  }

  /** Every GPU, sorted by node, index and instance. */
  get gpus(): RecordedGpu[] {
    return [...this.nodes.keys()]
      .flatMap((node) => this.onNode(node))
      .sort(
        (a, b) =>
          a.node.localeCompare(b.node, 'en', { numeric: true }) ||
          (a.names.index ?? 0) - (b.names.index ?? 0) ||
          (a.names.gpuInstance ?? -1) - (b.names.gpuInstance ?? -1),
      );
  }
}
