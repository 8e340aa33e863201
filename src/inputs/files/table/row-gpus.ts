import { REPORT_LIMITS } from '../../../engine/telemetry/report.js';
import { UserError } from '../../../util/errors.js';
import { insert } from '../../../util/statistics.js';
import type { RecordedGpu } from '../recorded-gpus.js';
import type { ReadOptions } from '../recording.js';
import { isBlank } from './column-reader.js';
import type { Role } from './columns.js';
import type { GpuColumns } from './gpu-columns.js';
import { cellAt, type Row } from './row.js';

const MAX_GPUS_IN_NODE = 16;
const NAMING_ROLES: Role[] = ['entity', 'uuid', 'pciBusId', 'serial'];
/** The share of rows that must fit a pattern. It is below 1 because real logs lose a row now and then. */
const MOSTLY = 0.9;

const share = <T>(items: readonly T[], test: (item: T, place: number) => boolean): number =>
  items.filter(test).length / Math.max(1, items.length);
const INDEX = /^(?:gpu|nvidia|cuda|card)?[ :_-]?(\d{1,4})(?:[.,]0+)?$/i;
const INSTANCE = /^GPU-I[ :](\d{1,4})$/i;
const OTHER_ENTITY = /^(GPU-CI|vGPU|Switch|Link|CPU|Core|ConnectX)[ :]\d+$/i;
const MAX_GPUS = 16_384;

/** How many rows nearly every poll has, given the rows that begin one. */
export function rowsInPoll(starts: readonly boolean[]): number | undefined {
  const places = starts.flatMap((start, place) => (start ? [place] : []));
  const sizes = places.slice(1).map((place, poll) => place - (places[poll] ?? 0));
  const size = sizes.toSorted((a, b) => a - b)[sizes.length >> 1];
  return size && size <= MAX_GPUS_IN_NODE && share(sizes, (other) => other === size) >= MOSTLY ? size : undefined;
}

/** The period at which the rows' names and memory repeat, where neighbouring rows differ. */
function periodOfMemory(rows: readonly Row[]): number | undefined {
  const marks = rows.map(({ header, cells }) =>
    cells
      .filter((_, place) => place === header.at.model || header.columns[place]?.field?.reading.startsWith('memory'))
      .join(),
  );
  for (let period = 1; period <= Math.min(MAX_GPUS_IN_NODE, marks.length / 3); period++) {
    if (share(marks.slice(period), (mark, place) => mark === marks[place]) >= MOSTLY) return period;
  }
  return undefined;
}

export interface Polls {
  gpus: number;
  /** A longer step in time begins a poll. */
  longestStepWithin: number;
}

/**
 * nvidia-smi prints one row for each GPU at every poll, whether or not it was asked for their indexes. The number of
 * GPUs then shows in bursts of timestamps, in a header for each poll, or in memory figures that take turns.
 */
function findPolls(rows: readonly Row[], times: readonly (number | undefined)[]): Polls {
  const steps = times.map((time, place) => (time ?? 0) - (times[place - 1] ?? time ?? 0));
  const longStep = steps.toSorted((a, b) => a - b)[Math.floor(steps.length * (1 - 0.5 / MAX_GPUS_IN_NODE))] ?? 0;
  const byTime = rowsInPoll(steps.map((step, place) => place === 0 || step > longStep / 3)) ?? 1;
  if (byTime > 1) return { gpus: byTime, longestStepWithin: longStep / 3 };
  const byHeader = rowsInPoll(rows.map(({ followsHeader }) => followsHeader));
  return { gpus: byHeader ?? periodOfMemory(rows) ?? 1, longestStepWithin: Number.POSITIVE_INFINITY };
}

const cellOf = (row: Row, role: Role): string | undefined => cellAt(row, row.header.at[role]);

function textOf(row: Row, role: Role): string | undefined {
  const cell = cellOf(row, role);
  return cell === undefined || isBlank(cell) ? undefined : cell.replace(/\s+/g, ' ').slice(0, REPORT_LIMITS.idLength);
}

/** The cells that name a GPU. */
interface Naming {
  node: string | undefined;
  written: string;
  instance: string | undefined;
  gpu: RecordedGpu;
  /** What came after it last time. A log lists its GPUs in the same order at each poll, so this saves a look-up. */
  next: Naming | undefined;
}

/** Tells which GPU each row of a table is about. */
export class RowGpus {
  /** Set for a table that does not name its GPUs. */
  readonly polls: Polls | undefined;
  private readonly known = new Map<string, Naming>();
  private last: Naming | undefined;
  private readonly cardsOnNode = new Map<string, Map<string, number>>();
  private readonly indexIsRowNumber: boolean;
  private placeInPoll = -1;
  private lastTime = Number.NaN;

  constructor(
    private readonly options: ReadOptions,
    head: readonly Row[],
    timeOf: (row: Row) => number | undefined,
  ) {
    const at = head[0]?.header.at ?? {};
    // A data frame's row number is often saved under the name `index`.
    const indexes = new Set(head.map((row) => row.cells[at.index ?? -1]));
    this.indexIsRowNumber = head.length > MAX_GPUS_IN_NODE && indexes.size === head.length;
    const hasIndex = at.index !== undefined && !this.indexIsRowNumber;
    const isWide = head[0]?.header.columns.some(({ gpu }) => gpu);
    if (!hasIndex && !isWide && NAMING_ROLES.every((role) => at[role] === undefined))
      this.polls = findPolls(head, head.map(timeOf));
  }

  /** Returns `other` for a row about a switch, a CPU or the like, and undefined for one with no readable index. */
  of(row: Row, time: number | undefined): RecordedGpu | 'other' | undefined {
    const written = this.polls ? this.nextInPoll(this.polls, row, time) : this.writtenName(row);
    const node = cellAt(row, row.header.at.node);
    const instance = cellAt(row, row.header.at.gpuInstance);
    let naming = this.last?.next;
    if (!naming || naming.written !== written || naming.node !== node || naming.instance !== instance) {
      const key = `${node}\n${written}\n${instance}`;
      naming = this.known.get(key);
      if (!naming) {
        const gpu = this.register(row, written);
        if (typeof gpu !== 'object') return gpu;
        naming = insert(this.known, key, { node, written, instance, gpu, next: undefined });
      }
      if (this.last) this.last.next = naming;
    }
    this.last = naming;
    return naming.gpu;
  }

  /** The GPU of some of a row's columns, where GPUs stand side by side. Returns `other` if the row has nothing of it. */
  beside(row: Row, columns: GpuColumns): RecordedGpu | 'other' {
    if (columns.readers.every(({ place }) => isBlank(cellAt(row, place) ?? ''))) return 'other';
    const { index, node = this.options.node } = columns.gpu ?? {};
    const model = columns.cell(row, 'model')?.slice(0, REPORT_LIMITS.idLength);
    const gpu = this.options.recordedGpus.gpu(node.slice(0, REPORT_LIMITS.idLength), { index, model });
    const allocated = columns.cell(row, 'allocated');
    if (allocated !== undefined) gpu.isAllocated = allocated === 'true';
    gpu.usedByLogger ||= columns.cell(row, 'usedByLogger') !== undefined;
    return gpu;
  }

  private writtenName(row: Row): string {
    const { entity, index, uuid, pciBusId, serial } = row.header.at;
    return cellAt(row, entity ?? (this.indexIsRowNumber ? undefined : index) ?? uuid ?? pciBusId ?? serial) ?? '0';
  }

  private nextInPoll({ gpus, longestStepWithin }: Polls, row: Row, time = Number.NaN): string {
    const begins = row.followsHeader || Math.abs(time - this.lastTime) > longestStepWithin;
    this.placeInPoll = begins ? 0 : (this.placeInPoll + 1) % gpus;
    this.lastTime = time;
    return String(this.placeInPoll);
  }

  private register(row: Row, written: string): RecordedGpu | 'other' | undefined {
    if (OTHER_ENTITY.test(written)) return 'other';
    const node = textOf(row, 'node') ?? this.options.node;
    const instance = INSTANCE.exec(written)?.[1] ?? INDEX.exec(cellOf(row, 'gpuInstance') ?? '')?.[1];
    // dcgmi lists an instance under its card.
    const index = INSTANCE.test(written) ? (this.last?.gpu.names.index ?? 0) : this.indexOf(row, node, written);
    if (index === undefined) return undefined;
    if (this.known.size >= MAX_GPUS) {
      throw new UserError(`line ${row.line}: more than ${MAX_GPUS} GPUs; check the columns that name the GPU and node`);
    }
    return this.options.recordedGpus.gpu(node, {
      index,
      uuid: textOf(row, 'uuid'),
      model: textOf(row, 'model'),
      pciBusId: textOf(row, 'pciBusId'),
      gpuInstance: instance === undefined ? undefined : Number(instance),
      migProfile: textOf(row, 'migProfile'),
    });
  }

  /** GPUs that are known only by an id are numbered as they appear, which is nvidia-smi's own order. */
  private indexOf(row: Row, node: string, written: string): number | undefined {
    const index = INDEX.exec(written)?.[1];
    if (index !== undefined) return Number(index);
    const isUuidOrBusId = /^GPU-[\da-f]|^[\da-f]+:[\da-f]+:/i.test(written);
    if (!isUuidOrBusId && written !== textOf(row, 'serial') && written !== textOf(row, 'uuid')) return undefined;
    const cards = this.cardsOnNode.get(node) ?? new Map<string, number>();
    this.cardsOnNode.set(node, cards);
    if (!cards.has(written)) cards.set(written, cards.size);
    return cards.get(written);
  }
}
