import { bodiesOf, type Polls } from '../polls.js';
import type { ReadOptions, Recording } from '../recording.js';
import { type Passage, peek, splitPassages } from '../text-stream.js';
import { Resampler } from './resampler.js';
import { countOf, type Row, type RowBatch, rowsIn } from './row.js';
import { RowReader } from './rows.js';
import { SampleReader } from './samples.js';
import type { SkippedRows } from './skipped-rows.js';

export const LONGEST_LINE = 1024 * 1024;
const ROWS_STUDIED = 2000;

async function* rowsOf(passages: AsyncIterable<Passage>, reader: RowReader): AsyncIterable<RowBatch> {
  for await (const passage of passages) {
    const rows = reader.read(passage);
    if (rows.length > 0) yield rows;
  }
  reader.checkHeader();
}

/** CSV of any dialect, and the aligned tables of the dmon tools. */
export function openTable(text: AsyncIterable<string>, options: ReadOptions): Promise<Recording> {
  const reader = new RowReader(options.columns);
  return openRows(rowsOf(splitPassages(text, LONGEST_LINE), reader), reader.skipped, options);
}

/** Reads any log that can be given as rows under a header, so that all have the same units, times and checks. */
export async function openRows(
  rows: AsyncIterable<RowBatch>,
  skipped: SkippedRows,
  options: ReadOptions,
): Promise<Recording> {
  const enough = (head: readonly RowBatch[]): boolean => countOf(head.flat()) >= ROWS_STUDIED;
  const [firstRows, allRows] = await peek(rows, enough);
  const head = rowsIn(firstRows.flat());
  skipped.check();
  const { header } = head[0] as Row;
  const samples = new SampleReader(skipped, head, header, options);
  const resampler = new Resampler(samples.interval);

  /** Pauses whenever the resampler has more to take, but first collects enough for a short log to be sorted in full. */
  async function* fillTable(): AsyncIterable<undefined> {
    let isFirst = true;
    for await (const batch of allRows) {
      samples.read(batch, resampler.table);
      isFirst &&= resampler.table.length < options.samplesSorted;
      if (!isFirst) yield;
    }
    if (isFirst) yield;
  }

  const [, fillings] = await peek(fillTable(), ({ length }) => length > 0);
  skipped.check();

  async function* resampled(): Polls {
    for await (const _ of fillings) yield resampler.take(false);
    skipped.check();
    samples.check();
    yield resampler.take(true);
  }

  const polls = resampled();
  const notes = (): string[] => [...samples.notes(), ...skipped.notes()];
  return { format: header.format, dated: samples.dated, batches: bodiesOf(polls), polls, notes };
}
