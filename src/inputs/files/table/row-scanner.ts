import type { Header } from './header.js';
import { ScannedRow, type ScannedText } from './row.js';

const LINE_FEED = 0x0a;
const SPACE = 0x20;
const QUOTE = 0x22;
const BOUNDS_IN_PAGE = 2 ** 14;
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
  /** Where the line after the last scanned row begins. */
  next = 0;
  private passage: ScannedText = {
    text: '',
    bytes: Buffer.alloc(0),
    words: new DataView(new ArrayBuffer(0)),
    bounds: new Int32Array(),
  };
  private used = 0;

  /** Every line of `text` must end with a line feed. */
  load(text: string): void {
    // The last word that is read may reach past the end.
    const bytes = Buffer.allocUnsafe(text.length + 3);
    bytes.write(text.replace(/[^\0-\xff]/g, '\xff'), 'latin1');
    const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.passage = { text, bytes, words, bounds: this.passage.bounds };
  }

  /** Returns undefined if the line that begins at `start` is not that simple, or does not fit the header. */
  scan(start: number, header: Header): ScannedRow | undefined {
    const most = header.columns.length;
    if (this.used + 2 * most > this.passage.bounds.length) {
      const { text, bytes, words } = this.passage;
      this.passage = { text, bytes, words, bounds: new Int32Array(Math.max(BOUNDS_IN_PAGE, 2 * most)) };
      this.used = 0;
    }
    const { passage, used } = this;
    const { bytes, words, bounds } = passage;
    const separator = header.separator.charCodeAt(0);
    const separators = Math.imul(separator, FOUR);
    let at = start;
    for (let count = 1; count <= most; count++) {
      while (bytes[at] === SPACE) at++;
      let from = at;
      let to = plainUntil(words, from, separators);
      at = to;
      if (to === from && bytes[at] === QUOTE) {
        to = plainUntil(words, ++from, QUOTE * FOUR);
        if (bytes[to] !== QUOTE) return undefined;
        at = to + 1;
        while (bytes[from] === SPACE) from++;
      }
      while (from < to && bytes[to - 1] === SPACE) to--;
      bounds[used + 2 * count - 2] = from;
      bounds[used + 2 * count - 1] = to;
      const end = bytes[at++];
      if (end === separator) continue;
      if (end !== LINE_FEED || count < header.width) return undefined;
      this.next = at;
      this.used = used + 2 * count;
      return new ScannedRow(header, passage, used, count);
    }
    return undefined;
  }
}
