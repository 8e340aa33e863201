import type { ReportBody } from '../../engine/telemetry/report.js';
import { UserError } from '../../util/errors.js';
import { MINUTE } from '../../util/time.js';
import type { ExporterFormat } from '../exporters/formats/schema.js';
import type { Poll, Polls } from './polls.js';
import type { RecordedGpus } from './recorded-gpus.js';

const MAX_DISORDER = 5 * MINUTE;

/** Report bodies in time order. Each batch must be read to its end before the next is asked for. */
export type Batches<Item = ReportBody> = AsyncIterable<Iterable<Item>>;

/** A saved log, whatever its format. */
export interface Recording {
  /** The format's name for people, such as `dcgmi dmon`. */
  format: string;
  /** False when only the spacing of its times is real. */
  dated: boolean;
  batches: Batches;
  /** What a table's `batches` are made of. Read either these or those. */
  polls?: Polls;
  /** What was skipped or assumed. */
  notes(): string[];
}

export interface ReadOptions {
  /** The GPUs of the first batch are added as soon as the recording is open, and the rest as they are read. */
  recordedGpus: RecordedGpus;
  /** The node of a table that names none. */
  node: string;
  /** A log of up to this many samples may be in any order, such as newest first or one GPU after another. */
  samplesSorted: number;
  /** Seconds between samples, for a table without timestamps. */
  interval?: number;
  /** The header of a table that was logged without one. */
  columns?: string;
  /** The site's own exporters, whose series a saved answer of Prometheus may hold. */
  formats?: readonly ExporterFormat[];
}

export const timeOf = (item: ReportBody | Poll): number => ('at' in item ? item.at : (item.reports[0]?.at ?? 0));

export function checkOrder(line: number, time: number, readUntil: number): void {
  if (time < readUntil - MAX_DISORDER) {
    throw new UserError(`line ${line} goes back in time; sort the rows by time, or give each log as a file of its own`);
  }
}

/** Joins the first batches into one that weighs at least `least`, so that a short log can be sorted in full. */
export async function* longBatchFirst<T>(
  batches: AsyncIterable<T[]>,
  least: number,
  weightOf: (item: T) => number = () => 1,
): AsyncIterable<T[]> {
  const first: T[] = [];
  let weight = 0;
  for await (const batch of batches) {
    if (weight >= least) {
      yield batch;
      continue;
    }
    for (const item of batch) {
      first.push(item);
      weight += weightOf(item);
    }
    if (weight >= least) yield first.splice(0);
  }
  if (first.length > 0) yield first;
}

/** Passes each body through `change` as it is taken. */
export async function* mapBodies(batches: Batches, change: (body: ReportBody) => ReportBody): Batches {
  function* changed(batch: Iterable<ReportBody>): Iterable<ReportBody> {
    for (const body of batch) yield change(body);
  }
  for await (const batch of batches) yield changed(batch);
}

class Cursor<Item> {
  body: Item | undefined;
  private readonly batches: AsyncIterator<Iterable<Item>>;
  private batch: Iterator<Item, undefined> | undefined;

  constructor(source: Batches<Item>) {
    this.batches = source[Symbol.asyncIterator]();
  }

  /** Moves to the next body. Returns false at the end of a batch. */
  step(): boolean {
    this.body = this.batch?.next().value;
    return this.body !== undefined;
  }

  async refill(): Promise<void> {
    while (!this.body) {
      const next = await this.batches.next();
      if (next.done) return;
      this.batch = next.value[Symbol.iterator]();
      this.step();
    }
  }
}

function* untilOneRunsOut<Item extends ReportBody | Poll>(cursors: readonly Cursor<Item>[]): Generator<Item> {
  const time = ({ body }: Cursor<Item>): number => (body ? timeOf(body) : Number.POSITIVE_INFINITY);
  for (;;) {
    const earliest = cursors.reduce((a, b) => (time(b) < time(a) ? b : a));
    if (earliest.body) yield earliest.body;
    if (!earliest.step()) return;
  }
}

/** Merges several sources, each in time order, into one. */
export async function* mergeByTime<Item extends ReportBody | Poll>(sources: readonly Batches<Item>[]): Batches<Item> {
  if (sources.length === 1) return yield* sources[0] as Batches<Item>;
  let cursors = sources.map((source) => new Cursor(source));
  for (;;) {
    for (const cursor of cursors) await cursor.refill();
    cursors = cursors.filter(({ body }) => body);
    if (cursors.length === 0) return;
    yield untilOneRunsOut(cursors);
  }
}
