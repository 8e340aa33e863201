import type { DeviceReport, Report, ReportBody, ReportedJob } from '../../engine/telemetry/report.js';
import type { SignalName, Signals } from '../../engine/telemetry/signals.js';
import type { RecordedGpu } from './recorded-gpus.js';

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

export function deviceOf(
  { names: { uuid, index, model, pciBusId, gpuInstance, migProfile } }: RecordedGpu,
  signals: Signals,
  throttleReasons?: number,
  job?: ReportedJob,
): DeviceReport {
  return { uuid, index, model, pciBusId, gpuInstance, migProfile, signals, throttleReasons, job };
}

export function bodyWith(node: string, report: Report): ReportBody {
  return { version: 1, cluster: 'default', node, source: 'recording', reports: [report] };
}

function signalsOf({ signals: names, values }: GpuSample): Signals {
  const signals: Signals = {};
  for (let at = 0; at < names.length; at++) {
    if (!Number.isNaN(values[at])) signals[names[at] as SignalName] = values[at];
  }
  return signals;
}

export async function* bodiesOf(polls: Polls): AsyncIterable<Iterable<ReportBody>> {
  function* eachOf(batch: Iterable<Poll>): Iterable<ReportBody> {
    for (const { node, at, seconds, samples } of batch) {
      const devices = samples.map((sample) => deviceOf(sample.gpu, signalsOf(sample), sample.throttleReasons));
      yield bodyWith(node, { at, seconds, devices });
    }
  }
  for await (const batch of polls) yield eachOf(batch);
}
