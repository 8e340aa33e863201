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

/** A row that knows where its cells are in the text around it, so that they can be read without a string for each. */
export class ScannedRow implements Row {
  line = 0;
  followsHeader = false;
  readonly unended = false;
  stamp: string | undefined;
  private allCells: string[] | undefined;

  constructor(
    readonly header: Header,
    private readonly text: string,
    /** One byte for each character of the text. */
    readonly bytes: Uint8Array,
    private readonly bounds: Int32Array,
    private readonly at: number,
    readonly length: number,
  ) {}

  get cells(): string[] {
    this.allCells ??= Array.from({ length: this.length }, (_, place) => this.cell(place));
    return this.allCells;
  }

  cell(place: number): string {
    return this.text.slice(this.from(place), this.to(place));
  }

  from(place: number): number {
    return this.bounds[this.at + 2 * place] as number;
  }

  to(place: number): number {
    return this.bounds[this.at + 2 * place + 1] as number;
  }

  /** Whether the text between two positions is `word`. */
  spells(from: number, to: number, word: Uint8Array): boolean {
    if (to - from !== word.length) return false;
    for (let at = from; at < to; at++) if (this.bytes[at] !== word[at - from]) return false;
    return true;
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
