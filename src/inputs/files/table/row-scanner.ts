import type { Header } from './header.js';
import { isDigit, ScannedRows, type ScannedText } from './row.js';

const LINE_FEED = 0x0a;
const SPACE = 0x20;
const QUOTE = 0x22;
const BOUNDS_IN_PAGE = 2 ** 16;
/** A byte times this is a word of four such bytes. */
const FOUR = 0x01010101;

/**
 * The position of the next byte that is a quote, a `#`, no printable ASCII, or the byte of which `stops` has four. It
 * tests four bytes at a time: subtracting 1 from a zero byte, or a space from a control character, sets its top bit.
 */
function plainUntil(text: DataView, from: number, stops: number): number {
  for (let at = from; ; at += 4) {
    const word = text.getInt32(at, true);
    const stop = word ^ stops;
    const quoteOrHash = (word & ~FOUR) ^ (QUOTE * FOUR);
    const zeros = ((stop - FOUR) & ~stop) | ((quoteOrHash - FOUR) & ~quoteOrHash);
    const found = (zeros | (word - SPACE * FOUR) | word) & (FOUR << 7);
    if (found !== 0) return at + ((31 - Math.clz32(found & -found)) >> 3);
  }
}

/** Finds the cells that `splitCells` would give, in lines of plain ASCII whose quotes enclose whole cells. */
export class RowScanner {
  /** Where the line after the last scanned rows begins. */
  next = 0;
  private passage: ScannedText = {
    text: '',
    bytes: Buffer.alloc(0),
    words: new DataView(new ArrayBuffer(0)),
    bounds: new Int32Array(),
  };
  private used = 0;

  /** `isData` is asked about a line that begins with no digit, though one of its cells does. */
  constructor(private readonly isData: (line: string) => boolean) {}

  /** Every line of `text` must end with a line feed. */
  load(text: string): void {
    // The last word that is read may reach past the end.
    const bytes = Buffer.allocUnsafe(text.length + 3);
    bytes.write(text.replace(/[^\0-\xff]/g, '\xff'), 'latin1');
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.passage = { text, bytes, words, bounds: this.passage.bounds };
  }

  /** Takes lines from `start` on, as long as they are that simple, fit the header, and are surely neither it nor a stamp. */
  scan(start: number, header: Header): ScannedRows | undefined {
    const most = header.columns.length;
    if (this.used + 2 * most > this.passage.bounds.length) {
      const { text, bytes, words } = this.passage;
      this.passage = { text, bytes, words, bounds: new Int32Array(Math.max(BOUNDS_IN_PAGE, 2 * most)) };
      this.used = 0;
    }
    const { passage, used: first } = this;
    const { text, bytes, words, bounds } = passage;
    const separator = header.separator.charCodeAt(0);
    const separators = Math.imul(separator, FOUR);
    const second = header.names[1] ?? '';
    const initial = second === '' ? -1 : second.charCodeAt(0);
    let [used, next, cellsInRow] = [first, start, 0];
    lines: while (next < text.length && used + 2 * most <= bounds.length) {
      let at = next;
      let count = 0;
      for (let end = separator; end !== LINE_FEED; count++) {
        if (end !== separator || count === most) break lines;
        while (bytes[at] === SPACE) at++;
        let from = at;
        let to = plainUntil(words, from, separators);
        at = to;
        if (to === from && bytes[at] === QUOTE) {
          to = plainUntil(words, ++from, QUOTE * FOUR);
          if (bytes[to] !== QUOTE) break lines;
          at = to + 1;
          while (bytes[from] === SPACE) from++;
        }
        while (from < to && bytes[to - 1] === SPACE) to--;
        bounds[used + 2 * count] = from;
        bounds[used + 2 * count + 1] = to;
        end = bytes[at++] as number;
      }
      if (cellsInRow === 0 ? count < header.width : count !== cellsInRow) break;
      const mayBeHeader = count > 1 && bytes[bounds[used + 2] as number] === initial;
      if (mayBeHeader && text.slice(bounds[used + 2], bounds[used + 3]) === second) break;
      if (!isDigit(bytes[next] as number) && !(this.hasFigure(used, count) && this.isData(text.slice(next, at - 1))))
        break;
      cellsInRow = count;
      used += 2 * count;
      next = at;
    }
    if (used === first) return undefined;
    this.next = next;
    this.used = used;
    return new ScannedRows(header, passage, first, cellsInRow, (used - first) / (2 * cellsInRow));
  }

  /** Whether one of a row's cells begins with a digit. An empty cell is followed by a byte that is none. */
  private hasFigure(start: number, cells: number): boolean {
    const { bytes, bounds } = this.passage;
    for (let cell = 0; cell < cells; cell++)
      if (isDigit(bytes[bounds[start + 2 * cell] as number] as number)) return true;
    return false;
  }
}
