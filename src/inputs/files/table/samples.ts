import { REPORT_LIMITS } from '../../../engine/telemetry/report.js';
import { UserError } from '../../../util/errors.js';
import { formatDuration, formatList } from '../../../util/format.js';
import { mean } from '../../../util/statistics.js';
import { excerpt } from '../excerpt.js';
import type { RecordedGpu } from '../recorded-gpus.js';
import type { ReadOptions } from '../recording.js';
import type { SampleTable } from '../sample-table.js';
import { mayBeCut } from './column-reader.js';
import { TIME_UNITS } from './columns.js';
import { GpuColumns } from './gpu-columns.js';
import type { Header } from './header.js';
import { cellAt, listsIn, type Row, type RowBatch, rowsIn, ScannedRow } from './row.js';
import { RowGpus, rowsInPoll } from './row-gpus.js';
import type { SkippedRows } from './skipped-rows.js';
import { PLACEHOLDER_TIME, Timestamps } from './timestamps.js';

/** Those rows of a list in which some columns have a sample, and the place of each sample in its table. */
interface Unread {
  columns: GpuColumns;
  count: number;
  picks: number[];
  places: number[];
}

/** The default of both `nvidia-smi dmon` and `dcgmi dmon`, in seconds. */
const DEFAULT_INTERVAL = 1;
const MAX_HEADERS = 100;
/** How far a clock may be set back while a logger runs. */
const CLOCK_STEP = 10;
const ROUND_INTERVALS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60];
const FEWEST_ROWS_FOR_ENERGY = 10;
const MOST_COLUMNS_NAMED = 30;

function timeText(row: Row): string {
  const { timeCells } = row.header;
  if (timeCells.length === 0) return row.stamp ?? '';
  if (timeCells.length === 1) return cellAt(row, timeCells[0]) ?? '';
  return timeCells.map((place) => cellAt(row, place)).join(' ');
}

function timeOf(row: Row, timestamps: Timestamps): number | undefined {
  const { timeCells } = row.header;
  const isInPlace = row instanceof ScannedRow && timeCells.length === 1;
  return isInPlace ? timestamps.readCell(row, timeCells[0] as number) : timestamps.read(timeText(row));
}

const timestampsOf = (header: Header): Timestamps => new Timestamps(TIME_UNITS.get(header.column('time')?.unit ?? ''));

/** Whether a shell loop printed the time before each poll, and not only now and then. */
function hasStampedPolls(head: readonly Row[]): boolean {
  const starts = head.map(({ stamp }, place) => stamp !== head[place - 1]?.stamp);
  const stamps = new Set(head.map(({ stamp }) => stamp));
  const polls = rowsInPoll(starts) ?? rowsInPoll(head.map(({ followsHeader }) => followsHeader));
  return !stamps.has(undefined) && stamps.size > 2 && polls !== undefined;
}

/** Energy over power is time, which gives the spacing of a `dcgmi dmon` log that has both. */
function intervalFromEnergy(head: readonly Row[]): number | undefined {
  const [first] = head;
  if (!first) return undefined;
  const { header } = first;
  const { energyMillijoules: energy = -1, entity = header.at.index ?? -1 } = header.at;
  const power = header.columns.findIndex(({ field }) => field?.reading === 'powerWatts');
  const own = head.filter((row) => row.header === header && !row.unended && row.cells[entity] === first.cells[entity]);
  const readings = own.map(({ cells }) => ({ joules: Number(cells[energy]) / 1000, watts: Number(cells[power]) }));
  const steps = readings
    .slice(1)
    .map(({ joules, watts }, before) => (joules - (readings[before]?.joules ?? 0)) / watts);
  const known = steps.filter((step) => step >= 0 && step <= REPORT_LIMITS.intervalSeconds);
  const usual = mean(known);
  if (known.length < FEWEST_ROWS_FOR_ENERGY || usual === 0) return undefined;
  return ROUND_INTERVALS.find((round) => Math.abs(usual / round - 1) < 0.1) ?? Number(usual.toPrecision(2));
}

/** Turns a table's rows into samples. Its first rows, `head`, settle what the header does not say. */
export class SampleReader {
  readonly interval: number | undefined;
  private readonly timestamps: Timestamps | undefined;
  private readonly gpus: RowGpus;
  private readonly columns = new Map<Header, GpuColumns[]>();
  private readonly assumptions: string[] = [];
  private readonly inRound = new Set<RecordedGpu>();
  private round = 1;
  private lastRows: RowBatch = [];
  /** By each GPU's serial number. */
  private readonly covered: ({ from: number; to: number } | undefined)[] = [];

  constructor(
    private readonly skipped: SkippedRows,
    private readonly head: readonly Row[],
    header: Header,
    options: ReadOptions,
  ) {
    const { interval } = options;
    if (header.timeCells.length > 0 || (!interval && hasStampedPolls(head))) this.timestamps = timestampsOf(header);
    else this.interval = interval ?? this.assumeInterval();
    if (this.timestamps && interval) this.assumptions.push('The log has timestamps, so --interval is not used.');
    // A line's stamp may be too coarse to tell polls apart, so a header for each poll is the better sign.
    const isPolledByTime =
      header.timeCells.length > 0 || (this.timestamps && !head.slice(1).some((row) => row.followsHeader));
    const headTimestamps = timestampsOf(header);
    this.gpus = new RowGpus(options, head, (row) => (isPolledByTime ? headTimestamps.read(timeText(row)) : undefined));
    const inPoll = this.gpus.polls?.gpus ?? 1;
    if (inPoll > 1)
      this.assumptions.push(`No column names the GPU. Rows come ${inPoll} at a time, so each is read as one GPU.`);
  }

  get dated(): boolean {
    return this.timestamps?.dated ?? false;
  }

  /** Adds the rows' samples to `table`: first the time and the GPU of each, and then their readings, column by column. */
  read(rows: RowBatch, table: SampleTable): void {
    let line = 0;
    for (const list of listsIn(rows)) {
      const unread: Unread[] = [];
      for (let at = 0; at < list.length; at++) {
        const row = list.row(at);
        try {
          const problem = this.addSamples(row, at, list.length, table, unread);
          if (problem) this.skipped.reject(row, problem);
        } catch (error) {
          throw error instanceof UserError ? new UserError(`line ${row.line}: ${error.message}`) : error;
        }
      }
      for (const { columns, count, picks, places } of unread) {
        [picks.length, places.length] = [count, count];
        columns.read(list, picks, table, places);
      }
      line = list.row(list.length - 1).line;
    }
    if (line > (this.head.at(-1)?.line ?? 0)) for (const columns of this.allColumns) columns.reconsider(line);
    this.lastRows = rows;
  }

  check(): void {
    for (const columns of this.allColumns) columns.check();
  }

  notes(): string[] {
    const date = this.timestamps?.ambiguousDate;
    const dates = date ? [`${excerpt(date)} could be day/month or month/day, so only the times are used.`] : [];
    const unread = [...this.columns].flatMap(([header, all]) => [
      ...header.unread,
      ...all.flatMap(({ unusable }) => unusable),
    ]);
    const names = [...new Set(unread.map(({ name, label = name }) => label))];
    return [
      ...this.assumptions,
      ...dates,
      ...new Set(this.allColumns.flatMap((columns) => columns.notes())),
      ...(names.length > 0 ? [`Columns not used: ${formatList(names, MOST_COLUMNS_NAMED)}.`] : []),
    ];
  }

  private get allColumns(): GpuColumns[] {
    return [...this.columns.values()].flat();
  }

  private assumeInterval(): number {
    const measured = intervalFromEnergy(this.head);
    const basis = measured ? 'is about what its energy counter shows' : 'is assumed';
    const interval = measured ?? DEFAULT_INTERVAL;
    this.assumptions.push(
      `The log has no timestamps. A sample every ${formatDuration(interval)} ${basis}; --interval sets it.`,
    );
    return interval;
  }

  /** Returns why the row gives none, if it is unusable. */
  private addSamples(
    row: Row,
    at: number,
    rowsInList: number,
    table: SampleTable,
    unread: Unread[],
  ): string | undefined {
    if (row.unended && this.mayBeCut(row)) return 'cut off';
    const stamp = this.timestamps && timeOf(row, this.timestamps);
    if (this.timestamps && stamp === undefined) {
      return `${excerpt(timeText(row))} is no time such as 2025-06-13 14:05:00`;
    }
    if (unread.length === 0) {
      for (const columns of this.columnsOf(row.header))
        unread.push({ columns, count: 0, picks: new Array(rowsInList), places: new Array(rowsInList) });
      table.reserve(unread.length * rowsInList);
    }
    for (const own of unread) {
      const { columns } = own;
      const gpu = columns.gpu ? this.gpus.beside(row, columns) : this.gpus.of(row, stamp);
      if (gpu === undefined) return 'no GPU index';
      if (gpu === 'other') continue;
      if (stamp !== undefined) this.checkOverlap(row, gpu, stamp);
      own.picks[own.count] = at;
      own.places[own.count++] = table.add(stamp ?? this.timeOfRound(gpu), gpu, row.line);
    }
    return undefined;
  }

  /** Two nodes' logs, joined into one file, would be read as one node's. */
  private checkOverlap({ followsHeader }: Row, gpu: RecordedGpu, time: number): void {
    const span = this.covered[gpu.serial];
    if (!span) {
      this.covered[gpu.serial] = { from: time, to: time };
      return;
    }
    if (followsHeader && time >= span.from - CLOCK_STEP && time < span.to - CLOCK_STEP) {
      throw new UserError('a second log of the same time begins here; give each as a file of its own');
    }
    span.from = Math.min(span.from, time);
    span.to = Math.max(span.to, time);
  }

  private columnsOf(header: Header): GpuColumns[] {
    const known = this.columns.get(header);
    if (known) return known;
    if (this.columns.size >= MAX_HEADERS) throw new UserError('the columns keep changing; save each log on its own');
    const rows = this.head.filter((row) => row.header === header);
    const gpus = new Map(header.columns.flatMap(({ field, gpu }) => (field ? [[gpu?.id, gpu]] : [])));
    const columns = [...gpus.values()].map((gpu) => new GpuColumns(header, rows, gpu));
    this.columns.set(header, columns);
    return columns;
  }

  private mayBeCut({ header, cells, line }: Row): boolean {
    const last = cells.length - 1;
    const reader = this.columnsOf(header)
      .flatMap(({ readers }) => readers)
      .find(({ place }) => place === last);
    if (!reader && !header.columns[last]?.role) return false;
    const gpu = header.at.entity ?? header.at.index ?? -1;
    const earlier = [...this.head, ...rowsIn(this.lastRows)].filter((row) => row.header === header && row.line < line);
    const own = earlier.filter((row) => row.cells[gpu] === cells[gpu]);
    const above = (own.length > 0 ? own : earlier).map((row) => row.cells[last] ?? '');
    return mayBeCut(cells[last] ?? '', above, reader?.isPercent ?? false);
  }

  /** Without timestamps, time moves on when a GPU comes round again. */
  private timeOfRound(gpu: RecordedGpu): number {
    if (this.inRound.has(gpu)) {
      this.round++;
      this.inRound.clear();
    }
    this.inRound.add(gpu);
    return PLACEHOLDER_TIME + this.round * (this.interval ?? DEFAULT_INTERVAL);
  }
}
