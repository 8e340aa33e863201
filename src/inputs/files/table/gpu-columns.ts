import type { SignalName } from '../../../engine/telemetry/signals.js';
import { UserError } from '../../../util/errors.js';
import type { ReadingName } from '../../exporters/dcgm-fields.js';
import type { SampleTable } from '../sample-table.js';
import { ColumnReader, isBlank, provenMark } from './column-reader.js';
import type { Column, Role } from './columns.js';
import { deriveSignals, signalsFrom } from './derived-signals.js';
import type { Header } from './header.js';
import { cellAt, listOf, type Row, type RowList } from './row.js';

const ACTIVITY = new Set(['duty', 'dutyRatio', 'engineActive', 'smActive']);
/** Below this, a rounded percentage says too little about its whole. */
const LEAST_TELLING_PERCENT = 1;
/** Signs of work that a duty of under 1% cannot go with. */
const AT_WORK = { activity: 0.05, shareOfPowerLimit: 0.5, watts: 250 };

const showsActivity = ({ field }: ColumnReader): boolean => ACTIVITY.has(field.reading);

const wholeOf = (part: number, percent: number): number =>
  part && percent >= LEAST_TELLING_PERCENT ? Math.round((100 * part) / percent) : Number.NaN;

/** Reads the columns about one GPU: all of a row's, unless its GPUs stand side by side. */
export class GpuColumns {
  readonly readers: ColumnReader[];
  /** The signals that these columns can give. */
  private readonly signals: readonly SignalName[];
  private readonly at: Partial<Record<Role, number>> = {};

  /** `head` is the first rows under the header. A column that they show to be spoiled is left out from the start. */
  constructor(
    private readonly header: Header,
    head: readonly Row[],
    readonly gpu: Column['gpu'],
  ) {
    const own = [...header.columns.entries()].filter(([, column]) => column.gpu?.id === gpu?.id);
    for (const [place, { role }] of own) if (role) this.at[role] ??= place;
    const columns = own.flatMap(([place, column]) => {
      const { field } = column;
      return field ? [{ place, column, field, mark: provenMark(head.map(({ cells }) => cells[place] ?? '')) }] : [];
    });
    const usualMark = columns.find(({ mark }) => mark)?.mark;
    const pointMayGroup = !usualMark && header.separator !== ',' && !header.isAligned;
    const newReaders = (): ColumnReader[] =>
      columns.map(
        ({ place, column, field, mark }) => new ColumnReader(place, column, field, mark ?? usualMark, pointMayGroup),
      );
    const trials = newReaders();
    const places = [...head.keys()];
    for (const trial of trials) trial.read(listOf(header, head), places, new Float64Array(head.length), places);
    this.readers = newReaders();
    const spoiled = this.readers.filter((_, place) => trials[place]?.problem(isAtWork(trials)));
    // With nothing else to go by, the rest of the log decides.
    if (!this.main.every((reader) => spoiled.includes(reader))) for (const reader of spoiled) reader.withhold();

    const readings: ReadingName[] = columns.map(({ field }) => field.reading);
    if (this.at.memoryPercent !== undefined) readings.push('memoryTotalBytes', 'memoryUsedBytes');
    if (this.at.powerPercent !== undefined) readings.push('powerLimitWatts');
    this.signals = signalsFrom(readings);
  }

  /** The cell of a column that says something about the GPU, such as its model. */
  cell(row: Row, role: Role): string | undefined {
    const cell = cellAt(row, this.at[role]);
    return cell === undefined || isBlank(cell) ? undefined : cell;
  }

  /** Gives the table's samples at `places` the readings of the rows at `picks`, and adds them to their GPUs' totals. */
  read(rows: RowList, picks: readonly number[], table: SampleTable, places: readonly number[]): void {
    const columns = this.signals.map((signal) => table.column(signal));
    for (const reader of this.readers) reader.read(rows, picks, table.column(reader.field.reading), places);
    if (this.at.memoryPercent !== undefined) this.addMemory(rows, picks, table, places);
    if (this.at.powerPercent !== undefined) this.addPowerLimit(rows, picks, table, places);
    deriveSignals(table, places);
    for (const place of places) table.gpus[place]?.addCells(this.signals, columns, place);
  }

  /** Takes back a column that later rows have shown to be sound, as memory that only began small. */
  reconsider(line: number): void {
    for (const reader of this.readers) reader.resumeIfSound(isAtWork(this.readers), line);
  }

  /** Throws if a spoiled column was gone by. Dropping only its values out of range could make a busy GPU look idle. */
  check(): void {
    for (const reader of this.main) {
      const problem = !reader.isWithheld && reader.problem(isAtWork(this.readers));
      const isOnlySource = !this.main.some((other) => other !== reader && other.mean !== undefined);
      if (problem && (reader.mean !== undefined || isOnlySource)) throw new UserError(problem);
    }
  }

  notes(): string[] {
    return this.readers.flatMap((reader) => reader.notes(isAtWork(this.readers)));
  }

  /** The percentages whose part and whole are both missing. */
  get unusable(): Column[] {
    const has = (start: string): boolean => this.readers.some(({ field }) => field.reading.startsWith(start));
    const places = [!has('memory') && this.at.memoryPercent, !has('power') && this.at.powerPercent];
    return this.header.columns.filter((_, place) => places.includes(place));
  }

  /** The columns that a verdict rests on. */
  private get main(): ColumnReader[] {
    return this.readers.some(showsActivity) ? this.readers.filter(showsActivity) : this.readers;
  }

  /** Works out the part from its whole, or the whole from its part. */
  private addMemory(rows: RowList, picks: readonly number[], table: SampleTable, places: readonly number[]): void {
    const [used, totals] = [table.column('memoryUsedBytes'), table.column('memoryTotalBytes')];
    const free = table.columns.get('memoryFreeBytes');
    for (const [at, place] of places.entries()) {
      const [percent, total] = [this.percent(rows.row(picks[at] as number), 'memoryPercent'), totals[place] as number];
      if (!Number.isNaN(total)) {
        if (percent <= 100 && Number.isNaN(used[place])) used[place] = (total * percent) / 100;
      } else if (Number.isNaN((used[place] as number) + (free?.[place] ?? Number.NaN))) {
        totals[place] = wholeOf(used[place] as number, percent);
      }
    }
  }

  private addPowerLimit(rows: RowList, picks: readonly number[], table: SampleTable, places: readonly number[]): void {
    const [watts, limits] = [table.column('powerWatts'), table.column('powerLimitWatts')];
    for (const [at, place] of places.entries()) {
      if (!Number.isNaN(limits[place])) continue;
      limits[place] = wholeOf(watts[place] as number, this.percent(rows.row(picks[at] as number), 'powerPercent'));
    }
  }

  private percent(row: Row, role: Role): number {
    return Number.parseFloat(this.cell(row, role)?.replace(',', '.') ?? '');
  }
}

/** Whether power or activity shows that the GPU works. Undefined where no column could show it. */
function isAtWork(readers: readonly ColumnReader[]): boolean | undefined {
  const meanOf = (reading: RegExp): number | undefined =>
    readers.find(({ field }) => reading.test(field.reading))?.mean;
  if (readers.some((reader) => showsActivity(reader) && (reader.mean ?? 0) > AT_WORK.activity)) return true;
  const [watts, limit] = [meanOf(/^powerWatts$/), meanOf(/powerLimitWatts$/i)];
  return watts === undefined ? undefined : watts >= (limit ? limit * AT_WORK.shareOfPowerLimit : AT_WORK.watts);
}
