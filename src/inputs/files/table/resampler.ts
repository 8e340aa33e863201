import { REPORT_LIMITS } from '../../../engine/telemetry/report.js';
import { UserError } from '../../../util/errors.js';
import { insert, known, median } from '../../../util/statistics.js';
import type { Poll } from '../polls.js';
import type { RecordedGpu } from '../recorded-gpus.js';
import { checkOrder } from '../recording.js';
import { SampleTable } from '../sample-table.js';

const GAPS_REMEMBERED = 9;
/** A logger's timing jitters. A gap is an outage when it is longer than this and than several usual gaps. */
const LONGEST_JITTER = 5;
const USUAL_GAPS_IN_OUTAGE = 3;
const MAX_SAMPLES_IN_SECOND = 100_000;

/** How long each of one GPU's samples stands for: the time since the one before, unless that was an outage. */
class Spacing {
  private readonly gaps: number[];
  private count = 0;
  last = Number.NEGATIVE_INFINITY;

  constructor(usualGap: number) {
    this.gaps = Array<number>(GAPS_REMEMBERED).fill(usualGap);
  }

  secondsBefore(at: number): number {
    const gap = at - this.last;
    this.last = at;
    const usual = gap <= LONGEST_JITTER ? gap : median(this.gaps);
    if (Number.isFinite(gap)) this.gaps[this.count++ % GAPS_REMEMBERED] = gap;
    return Math.min(gap > usual * USUAL_GAPS_IN_OUTAGE ? usual : gap, REPORT_LIMITS.intervalSeconds);
  }
}

/** A report covers the time before it. The margin keeps 20 × 0.05 in the first second. */
const secondOf = (time: number): number => Math.ceil(time - 1e-4);

const range = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, at) => from + at);

function usualGap({ times, gpus }: SampleTable): number | undefined {
  const seconds = gpus.flatMap((gpu, place) => (gpu === gpus[0] ? secondOf(times[place] as number) : []));
  const gaps = seconds.map((second, place) => second - (seconds[place - 1] ?? second));
  return known(median(gaps.filter((gap) => gap > 0)));
}

function inOrder(table: SampleTable): SampleTable {
  const { times, length } = table;
  let at = 1;
  while (at < length && (times[at] as number) >= (times[at - 1] as number)) at++;
  if (at >= length) return table;
  return table.select(range(0, length).sort((a, b) => (times[a] as number) - (times[b] as number)));
}

/** Makes the first of one GPU's samples within a second stand for them all. */
function merge(table: SampleTable, places: readonly number[]): void {
  const first = places[0] as number;
  const peaks = table.columns.has('memoryUsedBytes') ? table.column('memoryPeakBytes') : undefined;
  for (const [name, column] of table.columns) {
    if (column === peaks) continue;
    let [sum, count, highest, mask] = [0, 0, 0, 0];
    for (const place of places) {
      const value = column[place] as number;
      if (Number.isNaN(value)) continue;
      sum += value;
      count++;
      highest = Math.max(highest, value);
      mask |= value;
    }
    if (count === 0) continue;
    column[first] = name === 'throttleReasons' ? mask : sum / count;
    if (peaks && name === 'memoryUsedBytes') peaks[first] = highest;
  }
}

/** The polls of one node in the second that is being resampled. */
interface NodePolls {
  name: string;
  turn: number;
  polls: Poll[];
}

function pollOf(polls: readonly Poll[], seconds: number): Poll | undefined {
  for (const poll of polls) if (poll.seconds === seconds) return poll;
  return undefined;
}

interface GpuState {
  spacing: Spacing;
  node: NodePolls;
  /** The last turn in which the GPU had samples, the place of the first of them, and all places if there were more. */
  turn: number;
  place: number;
  places: number[] | undefined;
}

/** Turns samples into polls of whole seconds in time order, since the engine counts each second once. */
export class Resampler {
  /** Add samples here, in any order, and then `take` them. */
  table = new SampleTable();
  /** By each GPU's serial number. */
  private readonly gpus: (GpuState | undefined)[] = [];
  private readonly nodes = new Map<string, NodePolls>();
  /** Each second that is resampled is a turn. */
  private turn = 0;
  private reportedUntil = Number.NEGATIVE_INFINITY;

  /** `usual` is the gap between samples, where it is known beforehand. */
  constructor(private usual?: number) {}

  /** The newest second stays in the table, unless no more samples will come. */
  take(isLast: boolean): Poll[] {
    const table = inOrder(this.table);
    const { times, lines, length } = table;
    const polls: Poll[] = [];
    if (length === 0) return polls;
    checkOrder(lines[0] as number, times[0] as number, this.reportedUntil);
    this.usual ??= usualGap(table);
    let from = 0;
    let at = secondOf(times[0] as number);
    for (let to = 1; to < length; to++) {
      const next = secondOf(times[to] as number);
      if (next === at) continue;
      this.addPolls(polls, table, this.gpusIn(table, from, to), at);
      from = to;
      at = next;
    }
    if (length - from > MAX_SAMPLES_IN_SECOND) throw new UserError('the time never moves on; check the time column');
    this.table = table.select(range(from, length));
    if (isLast) this.addPolls(polls, table, this.gpusIn(table, from, length), at);
    return polls;
  }

  /** Begins a turn, and gives the GPUs that have samples in it. */
  private gpusIn({ gpus }: SampleTable, from: number, to: number): GpuState[] {
    const turn = ++this.turn;
    const states = new Array<GpuState>(to - from);
    let count = 0;
    for (let place = from; place < to; place++) {
      const gpu = gpus[place] as RecordedGpu;
      const state = this.gpus[gpu.serial] ?? this.begin(gpu);
      if (state.turn === turn) {
        state.places ??= [state.place];
        state.places.push(place);
        continue;
      }
      state.turn = turn;
      state.place = place;
      state.places = undefined;
      states[count++] = state;
    }
    if (count < states.length) states.length = count;
    return states;
  }

  /** A poll for each node, or several if its GPUs' samples stand for different lengths of time. */
  private addPolls(polls: Poll[], table: SampleTable, gpus: readonly GpuState[], at: number): void {
    const nodes: NodePolls[] = [];
    for (const { spacing, node, place, places } of gpus) {
      if (at <= spacing.last) continue;
      if (places) merge(table, places);
      const seconds = spacing.secondsBefore(at);
      const poll = node.turn === this.turn ? pollOf(node.polls, seconds) : undefined;
      if (poll) poll.places.push(place);
      else if (node.turn === this.turn) node.polls.push({ node: node.name, at, seconds, table, places: [place] });
      else {
        node.turn = this.turn;
        node.polls = [{ node: node.name, at, seconds, table, places: [place] }];
        nodes.push(node);
      }
    }
    this.reportedUntil = Math.max(this.reportedUntil, at);
    for (const node of nodes) for (const poll of node.polls) polls.push(poll);
  }

  private begin({ node: name, serial }: RecordedGpu): GpuState {
    const node = this.nodes.get(name) ?? insert(this.nodes, name, { name, turn: 0, polls: [] });
    const state = { spacing: new Spacing(Math.ceil(this.usual ?? 1)), node, turn: 0, place: 0, places: undefined };
    this.gpus[serial] = state;
    return state;
  }
}
