import type { Header } from './header.js';
import { ScannedRow } from './row.js';

const [LINE_FEED, SPACE, QUOTE] = [0x0a, 0x20, 0x22];
const BOUNDS_IN_PAGE = 2 ** 14;

/** 1 for the bytes that need no thought: printable ASCII, but for quotes, comments and Markdown's fences. */
const ORDINARY = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(byte >= SPACE && byte < 0x7f && !'"#`'.includes(String.fromCharCode(byte))),
);

/** Finds the cells that `splitCells` would give, in lines of plain ASCII whose quotes enclose whole cells. */
export class RowScanner {
  /** Where the line after the last scanned row begins. */
  next = 0;
  private text = '';
  private bytes: Uint8Array = new Uint8Array();
  private bounds = new Int32Array();
  private used = 0;
  private separator = 0;
  private inCell = ORDINARY;

  /** Every line of `text` must end with a line feed. */
  load(text: string): void {
    this.text = text;
    this.bytes = Buffer.from(text.replace(/[^\0-\xff]/g, '\xff'), 'latin1');
  }

  /** Returns undefined if the line that begins at `start` is not that simple, or does not fit the header. */
  scan(start: number, header: Header): ScannedRow | undefined {
    this.prepare(header);
    const { bytes, bounds, separator, inCell, used } = this;
    const most = header.columns.length;
    let at = start;
    for (let count = 1; count <= most; count++) {
      while (bytes[at] === SPACE) at++;
      const isQuoted = bytes[at] === QUOTE;
      if (isQuoted) at++;
      let from = at;
      const allowed = isQuoted ? ORDINARY : inCell;
      while (allowed[bytes[at] as number] === 1) at++;
      let to = at;
      if (isQuoted && bytes[at++] !== QUOTE) return undefined;
      while (from < to && bytes[from] === SPACE) from++;
      while (from < to && bytes[to - 1] === SPACE) to--;
      bounds[used + 2 * count - 2] = from;
      bounds[used + 2 * count - 1] = to;
      const end = bytes[at++];
      if (end === separator) continue;
      if (end !== LINE_FEED || count < header.width) return undefined;
      this.next = at;
      this.used += 2 * count;
      return new ScannedRow(header, this.text, bytes, bounds, used, count);
    }
    return undefined;
  }

  private prepare({ columns, separator }: Header): void {
    if (this.used + 2 * columns.length > this.bounds.length) {
      this.bounds = new Int32Array(Math.max(BOUNDS_IN_PAGE, 2 * columns.length));
      this.used = 0;
    }
    if (this.separator === separator.charCodeAt(0)) return;
    this.separator = separator.charCodeAt(0);
    this.inCell = ORDINARY.with(this.separator, 0);
  }
}
