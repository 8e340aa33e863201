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

/** What many rows share. */
export interface ScannedText {
  text: string;
  /** One byte for each character of the text. */
  bytes: Uint8Array;
  /** The same bytes, to be read four at a time. Three more follow the text. */
  words: DataView;
  /** Where each cell begins and ends. */
  bounds: Int32Array;
}

/** A row that knows where its cells are in the text around it, so that they can be read without a string for each. */
export class ScannedRow implements Row {
  line = 0;
  followsHeader = false;
  stamp: string | undefined;
  private allCells: string[] | undefined;

  constructor(
    readonly header: Header,
    private readonly passage: ScannedText,
    private readonly at: number,
    readonly length: number,
  ) {}

  get unended(): boolean {
    return false;
  }

  get bytes(): Uint8Array {
    return this.passage.bytes;
  }

  get words(): DataView {
    return this.passage.words;
  }

  get cells(): string[] {
    this.allCells ??= Array.from({ length: this.length }, (_, place) => this.cell(place));
    return this.allCells;
  }

  cell(place: number): string {
    return this.passage.text.slice(this.from(place), this.to(place));
  }

  from(place: number): number {
    return this.passage.bounds[this.at + 2 * place] as number;
  }

  to(place: number): number {
    return this.passage.bounds[this.at + 2 * place + 1] as number;
  }

  /** The code of a cell's first character, or 0 if it is empty. */
  initial(place: number): number {
    return this.from(place) < this.to(place) ? (this.bytes[this.from(place)] as number) : 0;
  }
}

export function cellAt(row: Row, place: number | undefined): string | undefined {
  if (place === undefined) return undefined;
  return row instanceof ScannedRow && place < row.length ? row.cell(place) : row.cells[place];
}
