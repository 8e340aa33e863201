import type { DeviceReport, ReportBody } from '../../engine/telemetry/report.js';
import type { SignalName, Signals } from '../../engine/telemetry/signals.js';
import type { RecordedGpu } from './recorded-gpus.js';
import type { Batches } from './recording.js';

export interface GpuSample {
  gpu: RecordedGpu;
  signals: readonly SignalName[];
  /** The value of each of `signals`, where NaN is no reading. */
  values: readonly number[];
  throttleReasons: number | undefined;
}

/** What a table says of one node's GPUs over one interval. It costs far less to make and to read than a report. */
export interface Poll {
  node: string;
  at: number;
  seconds: number;
  samples: GpuSample[];
}

/** Polls in time order. Each batch must be read to its end before the next is asked for. */
export type Polls = AsyncIterable<Iterable<Poll>>;

function deviceOf({ gpu, signals: names, values, throttleReasons }: GpuSample): DeviceReport {
  const { uuid, index, model, pciBusId, gpuInstance, migProfile } = gpu.names;
  const signals: Signals = {};
  for (let at = 0; at < names.length; at++) {
    if (!Number.isNaN(values[at])) signals[names[at] as SignalName] = values[at];
  }
  return { uuid, index, model, pciBusId, gpuInstance, migProfile, signals, throttleReasons };
}

export function bodyOf({ node, at, seconds, samples }: Poll): ReportBody {
  const reports = [{ at, seconds, devices: samples.map(deviceOf) }];
  return { version: 1, cluster: 'default', node, source: 'recording', reports };
}

export async function* bodiesOf(polls: Polls): Batches {
  function* eachOf(batch: Iterable<Poll>): Iterable<ReportBody> {
    for (const poll of batch) yield bodyOf(poll);
  }
  for await (const batch of polls) yield eachOf(batch);
}
