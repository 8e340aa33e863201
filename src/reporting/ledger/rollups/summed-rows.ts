import type { Totals } from '../../../engine/usage/totals.js';
import { insert } from '../../../util/statistics.js';
import { inSteps } from '../steps.js';
import { fingerprint } from './fingerprint.js';
import { addToRow, totalsAt } from './totals-view.js';

/** A label is undefined in a row that was stored before the label existed. */
export type Label = string | number | undefined;

/** A rollup as it is stored. It names its fields, so that old days stay readable when `Totals` gains a field. */
export interface StoredRollup {
  fields: string[];
  /** Each label once, and the rows' labels as positions in that list. Reading so makes no string for a row. */
  labels: Label[];
  codes: Uint32Array;
  /** The fingerprints of the rows' labels as JSON, by which rollups are merged. */
  ids: Float64Array;
  sums: Float64Array;
}

/** What a kind of rollup sums, and how it makes a row. */
export interface RollupKind<Row> {
  /** All of `TOTALS_FIELDS`, or the first few. */
  fields: readonly (keyof Totals)[];
  labelsInRow: number;
  /** The array of labels is used again for the next row. */
  rowFrom(labels: never, totals: Totals): Row;
}

// This takes bare arrays and not a `StoredRollup`. V8 gives each unpacked object a hidden class of its own, and
// reading the arrays through such objects makes the loop ten times slower.
function addRows(
  sums: Float64Array,
  rows: number[],
  columns: Int32Array,
  added: Float64Array,
  addedWidth: number,
): void {
  const width = columns.length;
  for (let at = 0; at < rows.length; at++) {
    const start = (rows[at] as number) * width;
    for (let field = 0; field < width; field++) {
      const column = columns[field] as number;
      if (column >= 0)
        sums[start + field] = (sums[start + field] as number) + (added[at * addedWidth + column] as number);
    }
  }
}

/**
 * GPU-hour totals summed by labels, such as cluster and model. A row's number never changes, because the job rollup
 * refers to account rows by number.
 */
export class Rollup<Row> {
  /** Each row's number by the fingerprint of its labels, in the order of the rows. */
  private readonly numbers = new Map<number, number>();
  /** Each label's code, in the order of the codes. */
  private readonly dictionary = new Map<Label, number>([[undefined, 0]]);
  private codes = new Uint32Array(0);
  private ids = new Float64Array(0);
  private sums = new Float64Array(0);

  constructor(
    private readonly kind: RollupKind<Row>,
    stored?: StoredRollup,
  ) {
    this.merge(stored);
  }

  /** Returns the row's number. */
  add(labels: readonly Label[], totals: Totals): number {
    const id = fingerprint(JSON.stringify(labels));
    let row = this.numbers.get(id);
    if (row === undefined) {
      row = this.addRow(id);
      for (let at = 0; at < labels.length; at++) this.codes[row * this.kind.labelsInRow + at] = this.codeOf(labels[at]);
    }
    return this.addToRow(row, totals);
  }

  addToRow(row: number, totals: Totals): number {
    addToRow(this.sums, row, this.kind.fields.length, totals);
    return row;
  }

  /** The number of the row whose labels have this fingerprint. */
  numberOf(id: number): number | undefined {
    return this.numbers.get(id);
  }

  /** Adds a stored rollup to this one. Returns the number that each of its rows has here. */
  merge(stored: StoredRollup | undefined): number[] {
    if (!stored) return [];
    const columns = Int32Array.from(this.kind.fields, (field) => stored.fields.indexOf(field));
    this.makeRoomFor(stored.ids.length);
    const recoded = stored.labels.map((label) => this.codeOf(label));
    const rows = this.rowsOf(stored.ids, stored.codes, recoded);
    addRows(this.sums, rows, columns, stored.sums, stored.fields.length);
    return rows;
  }

  /** Its arrays look into this rollup, so use it before more is added. */
  toStored(): StoredRollup {
    const [{ size }, { fields, labelsInRow }] = [this.numbers, this.kind];
    return {
      fields: [...fields],
      labels: [...this.dictionary.keys()],
      codes: this.codes.subarray(0, size * labelsInRow),
      ids: this.ids.subarray(0, size),
      sums: this.sums.subarray(0, size * fields.length),
    };
  }

  /** The rows' totals look into this rollup, so take them once all has been added. */
  rows(): Row[] {
    const rowAt = this.reader();
    const rows: Row[] = [];
    for (let row = 0; row < this.numbers.size; row++) rows.push(rowAt(row));
    return rows;
  }

  /** Lets the event loop run in between. */
  eachRow(visit: (row: Row) => void): Promise<void> {
    const rowAt = this.reader();
    return inSteps(this.numbers.size, (from, to) => {
      for (let row = from; row < to; row++) visit(rowAt(row));
    });
  }

  private reader(): (row: number) => Row {
    const { codes, sums } = this;
    const { fields, labelsInRow, rowFrom } = this.kind;
    const [labels, own]: [Label[], Label[]] = [[...this.dictionary.keys()], []];
    return (row) => {
      for (let at = 0; at < labelsInRow; at++) own[at] = labels[codes[row * labelsInRow + at] as number];
      return rowFrom(own as never, totalsAt(sums, row, fields.length));
    };
  }

  private rowsOf(ids: Float64Array, codes: Uint32Array, recoded: readonly number[]): number[] {
    const [width, { labelsInRow }] = [codes.length / ids.length, this.kind];
    const rows = new Array<number>(ids.length);
    for (let at = 0; at < ids.length; at++) {
      const id = ids[at] as number;
      let row = this.numbers.get(id);
      if (row === undefined) {
        row = this.addRow(id);
        for (let label = 0; label < width; label++)
          this.codes[row * labelsInRow + label] = recoded[codes[at * width + label] as number] as number;
      }
      rows[at] = row;
    }
    return rows;
  }

  private codeOf(label: Label): number {
    return this.dictionary.get(label) ?? insert(this.dictionary, label, this.dictionary.size);
  }

  private addRow(id: number): number {
    const row = this.numbers.size;
    this.makeRoomFor(row + 1);
    this.numbers.set(id, row);
    this.ids[row] = id;
    return row;
  }

  private makeRoomFor(rows: number): void {
    const { ids, codes, sums, kind } = this;
    if (rows <= ids.length) return;
    const room = Math.ceil(1.5 * rows);
    this.ids = new Float64Array(room);
    this.codes = new Uint32Array(room * kind.labelsInRow);
    this.sums = new Float64Array(room * kind.fields.length);
    this.ids.set(ids);
    this.codes.set(codes);
    this.sums.set(sums);
  }
}
