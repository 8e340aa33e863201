import type { Header } from './header.js';

export interface Row {
  header: Header;
  cells: string[];
  line: number;
  /** The first row under a header, which may be a repeated one. */
  followsHeader: boolean;
  unended: boolean;
  /** The time on the last line above that held nothing else. */
  stamp?: string;
}

export const isDigit = (code: number): boolean => code >= 48 && code <= 57;

/** Consecutive rows under one header. */
export interface RowList {
  readonly header: Header;
  readonly length: number;
  /** The row may change with the next call. */
  row(at: number): Row;
}

export const listOf = (header: Header, rows: readonly Row[]): RowList => ({
  header,
  length: rows.length,
  row: (at) => rows[at] as Row,
});

export interface ScannedText {
  text: string;
  /** One byte for each character of the text. */
  bytes: Uint8Array;
  /** The same bytes, to be read four at a time. Three more follow the text. */
  words: DataView;
  /** Where each cell begins and ends, row after row. */
  bounds: Int32Array;
}

/** Consecutive lines that are rows. It knows where their cells are in the text, and has no object or string for each. */
export class ScannedRows implements RowList {
  /** These describe the first row. */
  line = 0;
  followsHeader = false;
  stamp: string | undefined;
  private readonly cursor: ScannedRow;

  constructor(
    readonly header: Header,
    readonly passage: ScannedText,
    /** Where the first row is in the passage's bounds. */
    readonly start: number,
    readonly cellsInRow: number,
    readonly length: number,
  ) {
    this.cursor = new ScannedRow(this, 0);
  }

  row(at: number): ScannedRow {
    this.cursor.moveTo(at);
    return this.cursor;
  }

  /** Rows that stay as they are. */
  all(): Row[] {
    return Array.from({ length: this.length }, (_, at) => new ScannedRow(this, at));
  }
}

export class ScannedRow implements Row {
  private allCells: string[] | undefined;
  private start = 0;

  constructor(
    private readonly rows: ScannedRows,
    private at: number,
  ) {
    this.moveTo(at);
  }

  get header(): Header {
    return this.rows.header;
  }

  get line(): number {
    return this.rows.line + this.at;
  }

  get followsHeader(): boolean {
    return this.at === 0 && this.rows.followsHeader;
  }

  get stamp(): string | undefined {
    return this.rows.stamp;
  }

  get unended(): boolean {
    return false;
  }

  get passage(): ScannedText {
    return this.rows.passage;
  }

  get length(): number {
    return this.rows.cellsInRow;
  }

  get cells(): string[] {
    this.allCells ??= Array.from({ length: this.length }, (_, place) => this.cell(place));
    return this.allCells;
  }

  moveTo(at: number): void {
    this.at = at;
    this.start = this.rows.start + 2 * at * this.rows.cellsInRow;
    this.allCells = undefined;
  }

  cell(place: number): string {
    return this.passage.text.slice(this.from(place), this.to(place));
  }

  from(place: number): number {
    return this.passage.bounds[this.start + 2 * place] as number;
  }

  to(place: number): number {
    return this.passage.bounds[this.start + 2 * place + 1] as number;
  }
}

/** Rows in the order of their lines. */
export type RowBatch = readonly (Row | ScannedRows)[];

export const countOf = (batch: RowBatch): number =>
  batch.reduce((count, item) => count + (item instanceof ScannedRows ? item.length : 1), 0);

export const rowsIn = (batch: RowBatch): Row[] =>
  batch.flatMap((item) => (item instanceof ScannedRows ? item.all() : item));

export function* listsIn(batch: RowBatch): Iterable<RowList> {
  let rows: Row[] = [];
  for (const [at, item] of batch.entries()) {
    if (item instanceof ScannedRows) {
      yield item;
      continue;
    }
    rows.push(item);
    const next = batch[at + 1];
    if (next?.header === item.header && !(next instanceof ScannedRows)) continue;
    yield listOf(item.header, rows);
    rows = [];
  }
}

export function cellAt(row: Row, place: number | undefined): string | undefined {
  if (place === undefined) return undefined;
  return row instanceof ScannedRow && place < row.length ? row.cell(place) : row.cells[place];
}
