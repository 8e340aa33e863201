import { UserError } from '../../../util/errors.js';
import { plural } from '../../../util/format.js';
import type { Passage } from '../text-stream.js';
import { isBlank } from './column-reader.js';
import { type Header, readHeader, splitCells, withoutHash } from './header.js';
import { countOf, isDigit, type Row, type RowBatch, ScannedRows } from './row.js';
import { RowScanner } from './row-scanner.js';
import { fieldsWithoutHeader, isEchoedCommand, StampLines } from './shell-lines.js';
import { SkippedRows } from './skipped-rows.js';

export const EXPECTED =
  "expected nvidia-smi CSV, dmon or screens, dcgmi dmon, a W&B run, CSV of rocm-smi, amd-smi or nvitop, Prometheus range JSON or an agent's record";

const LINES_SEARCHED_FOR_HEADER = 2000;
const LINES_IN_ONE_CELL = 4;
const NOTHING = /^[\s,;|"`:=-]*$|^```/;
const SUMMARY = /(?:^|[,;\t|])[\s"]*(?:grand )?(?:total|sum|mean|average)s?:?[\s"]*(?:[,;\t|]|$)/i;
const UNITS_UNDER_DMON = /(^|\s)(#|id\b)/i;
const LOOKS_LIKE_DATA = /^[^,;\t]*\d[^,;\t]*([,;\t].*\d.*)+$/;

const startsWithDigit = (cell: string): boolean => isDigit(cell.charCodeAt(0));
const hasOpenQuote = (text: string): boolean => /(^|[,;\t|]) *"[^"]*$/.test(text) && text.split('"').length % 2 === 0;

/** Finds a table's rows among titles, repeated headers, units and stray lines, and counts what it skips. */
export class RowReader {
  readonly skipped = new SkippedRows();
  private header: Header | undefined;
  private headerText = '';
  private headerLine = Number.NEGATIVE_INFINITY;
  private followsHeader = false;
  private openRow: string[] = [];
  private readonly stamps = new StampLines();
  private readonly scanner = new RowScanner((line) => !line.startsWith('`') && !SUMMARY.test(line));
  private last: readonly string[] | ScannedRows = [];
  private readonly hasGivenColumns: boolean;
  private firstText: string | undefined;

  /** `columns` is the header of a table that has none. */
  constructor(columns?: string) {
    this.hasGivenColumns = columns !== undefined;
    if (columns !== undefined && !this.takeHeader(columns, Number.NEGATIVE_INFINITY)) {
      throw new UserError('--columns names no GPU reading; give what was passed to --query-gpu');
    }
  }

  read({ first, text, unended }: Passage): RowBatch {
    const rows: (Row | ScannedRows)[] = [];
    const mayScan = !unended && !text.includes('--query-gpu');
    if (mayScan) this.scanner.load(text);
    for (let start = 0, line = first; start < text.length; line++) {
      const scanned = mayScan && this.scanLines(start, line);
      if (scanned) {
        rows.push(scanned);
        start = this.scanner.next;
        line += scanned.length - 1;
        continue;
      }
      const end = unended ? text.length : text.indexOf('\n', start);
      const joined = this.joinQuoted(text.slice(start, end), line, unended);
      const row = joined === undefined ? undefined : this.readLine(joined, line, unended);
      if (row) rows.push(row);
      start = end + 1;
    }
    if (!this.header && first > LINES_SEARCHED_FOR_HEADER) this.checkHeader();
    this.skipped.kept += countOf(rows);
    return rows;
  }

  checkHeader(): void {
    if (this.firstText === undefined) throw new UserError('the file is empty; check the command that wrote it');
    if (!this.header && LOOKS_LIKE_DATA.test(this.firstText)) {
      throw new UserError(
        'no header row names a GPU reading; name the columns, as in --columns timestamp,index,utilization.gpu',
      );
    }
    if (!this.header) throw new UserError(`not a GPU log; ${EXPECTED}`);
  }

  /** The quick way, which takes nearly every line of a long log and leaves the others to `readLine`. */
  private scanLines(start: number, line: number): ScannedRows | undefined {
    const { header, scanner } = this;
    if (!header || header.isAligned || header.dialect?.restate) return undefined;
    if (this.openRow.length > 0 || this.firstText === undefined) return undefined;
    const rows = scanner.scan(start, header);
    if (!rows) return undefined;
    rows.line = line;
    rows.followsHeader = this.followsHeader;
    rows.stamp = this.stamps.latest;
    this.followsHeader = false;
    this.last = rows;
    return rows;
  }

  /** A quoted cell may contain line breaks. */
  private joinQuoted(text: string, line: number, unended: boolean): string | undefined {
    if (this.openRow.length === 0 && !text.includes('"')) return text;
    this.openRow.push(text);
    const joined = this.openRow.join(' ');
    const isOpen = this.header !== undefined && !unended && hasOpenQuote(joined);
    if (isOpen && this.openRow.length < LINES_IN_ONE_CELL) return undefined;
    if (isOpen)
      for (const back of this.openRow.keys())
        this.skipped.skip({ line: line - back, unended: false }, 'a quote is never closed');
    this.openRow = [];
    return isOpen ? undefined : joined;
  }

  private readLine(text: string, line: number, unended: boolean): Row | undefined {
    if (NOTHING.test(text)) return undefined;
    this.firstText ??= text.slice(0, 200);
    const { header } = this;
    const cells = header && splitCells(text, header.separator);
    const fits = header && cells && cells.length >= header.width && !cells.slice(header.columns.length).some(Boolean);
    const isOdd = !fits || !cells.some(startsWithDigit) || text.includes('--query-gpu');
    if (isOdd && !unended && this.takeShellLine(text, line)) return undefined;
    if (isOdd || text.includes('#') || (cells.length > 1 && cells[1] === header.names[1] && cells[1] !== '')) {
      if (!unended && this.takeHeader(text, line)) return undefined;
      if (!header || this.takeUnits(header, text, line) || /^\s*#/.test(text)) return undefined;
    }
    if (!startsWithDigit(text) && SUMMARY.test(text)) return undefined;
    if (!fits) {
      this.skipped.skip(
        { line, unended },
        `${plural(cells?.length ?? 0, 'cell')} under ${plural(header.width, 'column')}`,
      );
      return undefined;
    }
    const { followsHeader } = this;
    this.followsHeader = false;
    const before = this.last instanceof ScannedRows ? this.last.row(this.last.length - 1).cells : this.last;
    const restated = header.dialect?.restate?.(header.columns, cells, before) ?? cells;
    this.last = cells;
    return { header, cells: restated, line, followsHeader, unended, stamp: this.stamps.latest };
  }

  private takeShellLine(text: string, line: number): boolean {
    if (!isEchoedCommand(text)) return this.stamps.take(text);
    const fields = fieldsWithoutHeader(text);
    if (fields !== undefined && !this.hasGivenColumns) this.takeHeader(fields, line);
    return true;
  }

  private takeHeader(text: string, line: number): boolean {
    if (this.header?.isAligned && line === this.headerLine + 1 && !/\b(entity|gpu)\b/i.test(text)) return false;
    const header = text === this.headerText ? this.header : readHeader(text);
    if (!header) return false;
    if (!this.header?.equals(header)) {
      header.check();
      // What stood between a title that named a reading and the real header was no data.
      if (this.header?.width === 1 && header.width > 1) this.skipped.forget();
      this.header = header;
      this.headerText = text;
    }
    this.headerLine = line;
    this.followsHeader = true;
    return true;
  }

  private takeUnits(header: Header, text: string, line: number): boolean {
    if (line !== this.headerLine + 1) return false;
    const cells = splitCells(withoutHash(text), header.separator) ?? [];
    const isUnits = header.isAligned ? UNITS_UNDER_DMON.test(text) : !/\d/.test(text) && !cells.every(isBlank);
    if (isUnits) header.takeUnits(cells);
    return isUnits;
  }
}
