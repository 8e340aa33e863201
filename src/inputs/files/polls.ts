import type { DeviceReport, Report, ReportBody, ReportedJob } from '../../engine/telemetry/report.js';
import { SIGNALS, type SignalName, type Signals } from '../../engine/telemetry/signals.js';
import { known } from '../../util/statistics.js';
import type { RecordedGpu } from './recorded-gpus.js';
import type { SampleTable } from './sample-table.js';

/** What a table says of one node's GPUs over one interval. It costs far less to make and to read than a report. */
export interface Poll {
  node: string;
  at: number;
  seconds: number;
  table: SampleTable;
  /** The place in the table of each GPU's sample. */
  places: number[];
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

function deviceAt({ gpus, columns }: SampleTable, place: number): DeviceReport {
  const signals: Signals = {};
  for (const [name, column] of columns) {
    if (name in SIGNALS && !Number.isNaN(column[place])) signals[name as SignalName] = column[place];
  }
  return deviceOf(gpus[place] as RecordedGpu, signals, known(columns.get('throttleReasons')?.[place] ?? Number.NaN));
}

export async function* bodiesOf(polls: Polls): AsyncIterable<Iterable<ReportBody>> {
  function* eachOf(batch: Iterable<Poll>): Iterable<ReportBody> {
    for (const { node, at, seconds, table, places } of batch) {
      const devices = places.map((place) => deviceAt(table, place));
      yield bodyWith(node, { at, seconds, devices });
    }
  }
  for await (const batch of polls) yield eachOf(batch);
}
