import type { ReadingTable } from '../../engine/telemetry/columns.js';
import type { ReportBody, ReportedJob } from '../../engine/telemetry/report.js';
import type { ReadingName } from '../../inputs/exporters/dcgm-fields.js';
import { bodyWith, deviceOf, type Poll } from '../../inputs/files/polls.js';
import type { RecordedGpu } from '../../inputs/files/recorded-gpus.js';
import type { SampleTable } from '../../inputs/files/sample-table.js';
import { unknownCells } from '../../util/cells.js';

/** Polls of the same GPUs, each beginning where the one before it ends. */
type Series = [Poll, ...Poll[]];

function continues(series: Series, { at, seconds, table, places }: Poll): boolean {
  const last = series[series.length - 1] as Poll;
  if (at - seconds !== last.at || places.length !== last.places.length) return false;
  for (let row = 0; row < places.length; row++) {
    if (table.gpus[places[row] as number] !== last.table.gpus[last.places[row] as number]) return false;
  }
  return true;
}

const gpusOf = ({ table, places }: Poll): RecordedGpu[] => places.map((place) => table.gpus[place] as RecordedGpu);

function copyColumn(series: Series, name: ReadingName, values: Float64Array, start: number): void {
  const intervals = series.length;
  let last: SampleTable | undefined;
  let column: Float64Array | undefined;
  for (let interval = 0; interval < intervals; interval++) {
    const { table, places } = series[interval] as Poll;
    if (table !== last) column = table.columns.get(name);
    last = table;
    if (!column) continue;
    for (let row = 0, at = start + interval; row < places.length; row++, at += intervals)
      values[at] = column[places[row] as number] as number;
  }
}

/** The core ignores the columns that are no signal. */
function tableOf(series: Series): ReadingTable {
  const [rows, intervals] = [series[0].places.length, series.length];
  const names: ReadingName[] = [];
  for (let at = 0; at < intervals; at++) {
    const { table } = series[at] as Poll;
    if (at > 0 && table === series[at - 1]?.table) continue;
    for (const name of table.columns.keys()) if (!names.includes(name)) names.push(name);
  }
  const values = unknownCells(names.length * rows * intervals);
  for (const [position, name] of names.entries()) copyColumn(series, name, values, position * rows * intervals);
  return { names, values };
}

/** Collects polls into reports with columns, so that the core joins devices to their job once for many seconds. */
export class JoinedPolls {
  private waiting: Series[] = [];
  private readonly lastOfNode = new Map<string, Series>();
  private readonly seen = new Set<RecordedGpu>();
  private readonly nodeOfUuid = new Map<string, string>();
  /** Two nodes have one UUID. The core counts the first reading of each second, so their polls must keep their order. */
  private hasTwins = false;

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
    const unseen = gpusOf(poll).filter((gpu) => !this.seen.has(gpu));
    for (const gpu of unseen) this.meet(gpu);
    if (this.hasTwins) this.lastOfNode.clear();
    // The core tells a card by the memory in its first report, so that report stays by itself.
    else if (unseen.length > 0) this.lastOfNode.delete(poll.node);
    else this.lastOfNode.set(poll.node, series);
  }

  /** All that was added since the last call. */
  take(): ReportBody[] {
    const bodies = this.waiting.map((series) => this.bodyOf(series));
    this.waiting = [];
    this.lastOfNode.clear();
    return bodies;
  }

  private meet(gpu: RecordedGpu): void {
    const { uuid } = gpu.names;
    this.seen.add(gpu);
    if (uuid === undefined) return;
    this.hasTwins ||= (this.nodeOfUuid.get(uuid) ?? gpu.node) !== gpu.node;
    this.nodeOfUuid.set(uuid, gpu.node);
  }

  private bodyOf(series: Series): ReportBody {
    const [first] = series;
    const ends = series.map(({ at }) => at + this.shift);
    const seconds = (series.at(-1) as Poll).at - (first.at - first.seconds);
    const devices = gpusOf(first).map((gpu) => deviceOf(gpu, {}, undefined, this.job));
    const columns = { ends, devices: tableOf(series) };
    return bodyWith(first.node, { at: ends.at(-1) as number, seconds, devices, columns });
  }
}
