import type { ReadingTable } from '../../engine/telemetry/columns.js';
import type { ReportBody, ReportedJob } from '../../engine/telemetry/report.js';
import { bodyWith, deviceOf, type GpuSample, type Poll } from '../../inputs/files/polls.js';
import type { RecordedGpu } from '../../inputs/files/recorded-gpus.js';

const THROTTLE_REASONS = 'throttleReasons';

/** Polls of the same GPUs, each beginning where the one before it ends. */
type Series = [Poll, ...Poll[]];

function continues(series: Series, { at, seconds, samples }: Poll): boolean {
  const last = series[series.length - 1] as Poll;
  if (at - seconds !== last.at || samples.length !== last.samples.length) return false;
  for (let row = 0; row < samples.length; row++) if (samples[row]?.gpu !== last.samples[row]?.gpu) return false;
  return true;
}

function columnNames(series: Series): string[] {
  const names = new Set<string>();
  let last: readonly string[] = [];
  for (const { samples } of series) {
    for (const { signals, throttleReasons } of samples) {
      if (signals !== last) for (const name of signals) names.add(name);
      if (throttleReasons !== undefined) names.add(THROTTLE_REASONS);
      last = signals;
    }
  }
  return [...names];
}

function tableOf(series: Series): ReadingTable {
  const names = columnNames(series);
  const [rows, intervals] = [series[0].samples.length, series.length];
  const table = new Float64Array(names.length * rows * intervals).fill(Number.NaN);
  const startOf = (name: string): number => names.indexOf(name) * rows * intervals;
  const masks = startOf(THROTTLE_REASONS);
  let last: readonly string[] = [];
  let starts: number[] = [];
  for (let row = 0; row < rows; row++) {
    for (let interval = 0; interval < intervals; interval++) {
      const { signals, values, throttleReasons } = (series[interval] as Poll).samples[row] as GpuSample;
      if (signals !== last) [last, starts] = [signals, signals.map(startOf)];
      const cell = row * intervals + interval;
      for (let at = 0; at < values.length; at++) table[(starts[at] as number) + cell] = values[at] as number;
      if (throttleReasons !== undefined) table[masks + cell] = throttleReasons;
    }
  }
  return { names, values: table };
}

/** Collects polls into reports with columns, so that the core joins devices to their job once for many seconds. */
export class JoinedPolls {
  private waiting: Series[] = [];
  private readonly lastOfNode = new Map<string, Series>();
  private readonly seen = new Set<RecordedGpu>();

  /** The reports give their devices to `job`, and their times are `shift` seconds later than the polls'. */
  constructor(
    private readonly job: ReportedJob | undefined,
    private readonly shift: number,
  ) {}

  add(poll: Poll): void {
    const last = this.lastOfNode.get(poll.node);
    if (last && continues(last, poll)) return void last.push(poll);
    const series: Series = [poll];
    this.waiting.push(series);
    const known = this.seen.size;
    for (const { gpu } of poll.samples) this.seen.add(gpu);
    // The core tells a card by the memory in its first report, so that report stays by itself.
    if (this.seen.size > known) this.lastOfNode.delete(poll.node);
    else this.lastOfNode.set(poll.node, series);
  }

  /** All that was added since the last call. */
  take(): ReportBody[] {
    const bodies = this.waiting.map((series) => this.bodyOf(series));
    this.waiting = [];
    this.lastOfNode.clear();
    return bodies;
  }

  private bodyOf(series: Series): ReportBody {
    const [first] = series;
    const ends = series.map(({ at }) => at + this.shift);
    const seconds = (series.at(-1) as Poll).at - (first.at - first.seconds);
    const devices = first.samples.map(({ gpu }) => deviceOf(gpu, {}, undefined, this.job));
    const columns = { ends, devices: tableOf(series) };
    return bodyWith(first.node, { at: ends.at(-1) as number, seconds, devices, columns });
  }
}
