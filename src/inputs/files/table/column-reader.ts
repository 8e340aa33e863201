import { UserError } from '../../../util/errors.js';
import { plural } from '../../../util/format.js';
import { type Field, highestOf, isInt32Blank, readField, scaled } from '../../exporters/dcgm-fields.js';
import { excerpt } from '../excerpt.js';
import { type Column, isRatio, scaleOf } from './columns.js';
import { cellAt, type RowList, ScannedRows } from './row.js';

const AMOUNT = /^([+-]?[\d.,' ]*\d\.?(?:e[+-]?\d+)?) ?([a-z%/]*)$/i;
/** `1,234` or `1.234`. */
const THOUSANDS_OR_DECIMALS = /^[1-9]\d{0,2}[.,]\d{3}$/;
/** As nvidia-smi writes it: `71.25 W`. */
const PLAIN_AMOUNT = /^(\d+(?:\.\d+)?) ?([A-Za-z%]+)$/;
/** This many digits fit in 32 bits and stay below the sentinels, and one division then rounds as `Number` would. */
const MOST_PLAIN_DIGITS = 9;
const POWERS_OF_TEN = Float64Array.from({ length: MOST_PLAIN_DIGITS }, (_, power) => Number(`1e${power}`));
const SPACE = 0x20;
const NO_UNIT: readonly number[] = [];
const FLOAT_BLANK = 2 ** 47;
/** SM activity under MIG overshoots 1 a little, so only a value above this is taken for a percentage. */
const BEYOND_ANY_RATIO = 2;
const MAX_GIBIBYTES = 300;
/** Names that their tool defines as percent. A script's own name, such as `gpu_util`, could be a ratio too. */
const NAMED_AS_PERCENT = /^(dcgm|gputl$|utilizationgpu$|sm$)/;
/** A percentage that stayed this close under 1 would also pass it. */
const SURELY_RATIO = 0.8;
/** A GPU with a lower mean does next to nothing in either unit. */
const LOW_EITHER_WAY = 0.05;

export type DecimalMark = '.' | ',';

const BLANK =
  /^[[(#<]*(|[-–—]+|n\/?a|nan|null|none|[+-]?inf(inity)?|not \w+|err!?|unknown.*|insufficient.*|gpu .*)[\])>]*$/i;
const GROUPED = {
  '.': /^[+-]?(\d*|\d{1,3}([,' ]\d{3})+)(\.\d*)?(e[+-]?\d+)?$/i,
  ',': /^[+-]?(\d*|\d{1,3}([.' ]\d{3})+)(,\d*)?(e[+-]?\d+)?$/i,
};

const ambiguousMark = (mark: string, cell: string): UserError =>
  new UserError(
    `the ${mark} in ${excerpt(cell)} could mark decimals or thousands; save numbers without thousands marks`,
  );

/** How tools write "no reading": `N/A`, `[Not Supported]`, `-`, `NaN`. */
export function isBlank(cell: string): boolean {
  return BLANK.test(cell);
}

/** The decimal mark that a cell proves. `1,234` proves nothing. */
function markOf(cell: string): DecimalMark | undefined {
  const digits = AMOUNT.exec(cell.normalize('NFKC'))?.[1];
  if (digits === undefined || THOUSANDS_OR_DECIMALS.test(digits) || !/[.,]/.test(digits)) return undefined;
  const fitting = (['.', ','] as const).filter((mark) => GROUPED[mark].test(digits));
  return fitting.length === 1 ? fitting[0] : undefined;
}

export function provenMark(cells: readonly string[]): DecimalMark | undefined {
  return markOf(cells.find(markOf) ?? '');
}

/** A cell's number and the unit written after it. Without a `mark` to go by, a point is a decimal point. */
function readAmount(cell: string, mark: DecimalMark | undefined): [value: number, unit: string] | undefined {
  const plainly = mark === ',' ? null : PLAIN_AMOUNT.exec(cell);
  if (plainly) return [Number(plainly[1]), plainly[2] ?? ''];
  const [, digits, unit = ''] = AMOUNT.exec(cell.normalize('NFKC')) ?? [];
  if (digits === undefined) return undefined;
  const used = markOf(digits) ?? mark;
  if (used === undefined && digits.includes(',')) {
    throw ambiguousMark('comma', cell);
  }
  if (!GROUPED[used ?? '.'].test(digits)) return undefined;
  const plain = used === ',' ? digits.replace(/[.' ]/g, '').replace(',', '.') : digits.replace(/[,' ]/g, '');
  return [Number(plain), unit];
}

/**
 * Whether the last cell of a file without a final line end could be the start of a longer one, judging by the cells
 * above it: `8` under `96` could have been `83`.
 */
export function mayBeCut(cell: string, above: readonly string[], isPercent: boolean): boolean {
  const written = above.filter((other) => !isBlank(other));
  if (written.length === 0 || (cell !== '' && isBlank(cell))) return false;
  const [, integer, decimals = '', unit] = /^(\d+)(?:[.,](\d*))? ?([a-z%/]*)$/i.exec(cell) ?? [];
  if (integer === undefined) return written.every((other) => other.length > cell.length);
  if (unit) return !written.some((other) => other.endsWith(unit));
  if (written.some((other) => /[a-z%]$/i.test(other))) return true;
  const decimalsAbove = written.map((other) => /[.,](\d+)$/.exec(other)?.[1]?.length ?? 0);
  if (/[.,]/.test(cell)) return decimalsAbove.every((count) => count > decimals.length || decimals === '');
  if (decimalsAbove.some((count) => count > 0)) return true;
  if (integer === '0') return false;
  if (isPercent) return integer.length === 1 || integer === '10';
  return written.some((other) => other.length > integer.length);
}

/** The numbers that DCGM and NVML write for "no reading". */
function isSentinel(raw: number): boolean {
  return isInt32Blank(raw) || raw === 2 ** 32 - 1 || raw >= FLOAT_BLANK;
}

function spells(bytes: Uint8Array, from: number, to: number, word: readonly number[]): boolean {
  if (to - from !== word.length) return false;
  for (let at = 0; at < word.length; at++) if (bytes[from + at] !== word[at]) return false;
  return true;
}

/** Reads one column's cells into our units, and watches for signs that the column's unit is not the one assumed. */
export class ColumnReader {
  readonly field: Field;
  /** A withheld column's cells are still watched, but give no readings. */
  isWithheld = false;
  private unitIsStated: boolean;
  private cellUnit: { unit: string; bytes: readonly number[]; field: Field | undefined } | undefined;
  private lastBlank = '';
  private readonly markCode: number = 0;
  private readonly highestPossible: number = 0;
  private readings = 0;
  private highest = 0;
  private fractions = 0;
  private hasDecimals = false;
  private percentages = 0;
  private dropped = 0;
  private firstDropped = '';
  private sum = 0;
  private ambiguity: string | undefined;
  private resumedAfter: number | undefined;

  constructor(
    readonly place: number,
    private readonly column: Column,
    field: Field,
    private readonly mark: DecimalMark | undefined,
    /** True if a point may mark thousands, as in the countries whose spreadsheets separate with semicolons. */
    private readonly pointMayGroup: boolean,
  ) {
    const scale = scaleOf(field.reading, column.unit);
    this.field = { ...field, scale: scale ?? field.scale };
    this.unitIsStated = scale !== undefined;
    this.markCode = (mark ?? '.').charCodeAt(0);
    this.highestPossible = highestOf(field.reading);
  }

  get isPercent(): boolean {
    return isRatio(this.field.reading) && this.field.scale < 1;
  }

  /** The mean of the readings so far. */
  get mean(): number | undefined {
    return this.readings > 0 ? this.sum / this.readings : undefined;
  }

  withhold(): void {
    this.isWithheld = true;
  }

  resumeIfSound(isAtWork: boolean | undefined, line: number): void {
    if (this.isWithheld && !this.problem(isAtWork)) [this.isWithheld, this.resumedAfter] = [false, line];
  }

  /** Reads the cell of each row at `picks` into its place in `values`. Of several columns for one reading, the highest counts. */
  read(rows: RowList, picks: readonly number[], values: Float64Array, places: readonly number[]): void {
    for (let at = 0; this.ambiguity === undefined; at++) {
      if (rows instanceof ScannedRows) at = this.readPlain(rows, picks, at, values, places);
      if (at === picks.length) return;
      const row = rows.row(picks[at] as number);
      const value = this.readAny(cellAt(row, this.place) ?? '', row.line);
      const place = places[at] as number;
      // Adding 0 turns -0 into 0.
      if (value !== undefined && !this.isWithheld && !((values[place] as number) > value)) values[place] = value + 0;
    }
  }

  /**
   * Reads on from the pick `first` while the cells are possible values in plain digits, with no unit or the last one
   * seen. Returns the pick that it leaves to `readAny`.
   */
  private readPlain(
    rows: ScannedRows,
    picks: readonly number[],
    first: number,
    values: Float64Array,
    places: readonly number[],
  ): number {
    const { place: column, markCode, highestPossible, pointMayGroup, isWithheld, field } = this;
    const { bytes: unit = NO_UNIT, field: fieldOfUnit } = this.cellUnit ?? {};
    const { bytes, bounds } = rows.passage;
    const [start, stride] = [rows.start + 2 * column, 2 * rows.cellsInRow];
    let next = first;
    for (; next < picks.length; next++) {
      const cell = start + stride * (picks[next] as number);
      const from = bounds[cell] as number;
      const to = bounds[cell + 1] as number;
      let digits = 0;
      let mark = -1;
      let at = from;
      for (; at < to; at++) {
        const byte = bytes[at] as number;
        if (byte >= 48 && byte <= 57) digits = (10 * digits + byte - 48) | 0;
        else if (byte === markCode && mark < 0 && at > from) mark = at;
        else break;
      }
      if (at === from || at - from > MOST_PLAIN_DIGITS || (mark >= 0 && (mark === at - 1 || pointMayGroup))) break;
      const raw = mark < 0 ? digits : digits / (POWERS_OF_TEN[at - mark - 1] as number);
      const own = at === to ? field : fieldOfUnit;
      if (!own || (at < to && !spells(bytes, bytes[at] === SPACE ? at + 1 : at, to, unit))) break;
      const value = scaled(own, raw);
      if (value > highestPossible) break;
      this.count(raw, value);
      const place = places[next] as number;
      if (!isWithheld && !((values[place] as number) > value)) values[place] = value;
    }
    return next;
  }

  private readAny(cell: string, line: number): number | undefined {
    if (cell === '' || cell === this.lastBlank) return undefined;
    try {
      return this.readCell(cell, line);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.ambiguity = `line ${line}: ${error.message}`;
      return undefined;
    }
  }

  private readCell(cell: string, line: number): number | undefined {
    let raw = this.mark === ',' && cell.includes('.') ? Number.NaN : Number(cell);
    let field: Field | undefined = this.field;
    if (Number.isNaN(raw)) {
      const amount = readAmount(cell, this.mark);
      if (!amount && isBlank(cell)) {
        this.lastBlank = cell;
        return undefined;
      }
      raw = amount?.[0] ?? Number.NaN;
      if (amount?.[1]) field = this.fieldIn(amount[1]);
    }
    if (isSentinel(raw)) return undefined;
    if (this.pointMayGroup && field && !Number.isInteger(raw)) this.checkPoint(cell, field, raw);
    const value = field && readField(field, raw);
    if (value === undefined) {
      if (this.dropped++ === 0) this.firstDropped = `line ${line} has ${excerpt(cell)}`;
      if (raw > BEYOND_ANY_RATIO && raw <= 100) this.percentages++;
      return undefined;
    }
    this.count(raw, value);
    return value;
  }

  private count(raw: number, value: number): void {
    this.readings++;
    this.sum += value;
    if (raw > this.highest) this.highest = raw;
    if (raw > 0 && raw < 1) this.fractions++;
    if (Math.floor(raw) !== raw) this.hasDecimals = true;
  }

  /** Why the column cannot be trusted, if so. `isAtWork` is what the GPU's other columns show. */
  problem(isAtWork: boolean | undefined): string | undefined {
    const name = `the column "${this.column.name}"`;
    if (this.ambiguity) return this.ambiguity;
    if (isRatio(this.field.reading) && !this.isPercent && this.percentages > this.fractions / 10) {
      return `${name} should run from 0 to 1, but ${this.firstDropped}; for percent, add [%] to its name`;
    }
    if (this.staysUnderOne && this.mayBeRatio(isAtWork)) {
      return `${name} should be percent, but never passes 1; add [%] or [ratio] to its name`;
    }
    const { reading } = this.field;
    const isOddForMebibytes = reading === 'memoryTotalBytes' || (reading === 'memoryUsedBytes' && this.hasDecimals);
    if (isOddForMebibytes && !this.unitIsStated && this.highest > 0 && this.highest < MAX_GIBIBYTES) {
      return `${name} should be MiB, but looks like GiB; add [MiB] or [GiB] to its name`;
    }
    if (this.dropped <= this.readings) return undefined;
    const fix = this.unitIsStated ? 'check what wrote it' : 'add its unit to its name, as in [MiB] or [W]';
    return `most of ${name} is unreadable or impossible (${this.firstDropped}); ${fix}`;
  }

  notes(isAtWork: boolean | undefined): string[] {
    const name = `"${this.column.name}"`;
    const problem = this.problem(isAtWork);
    if (problem)
      return [
        `${name} was not read${this.isWithheld ? '' : ' in full'}: ${problem.replace(`the column ${name}`, 'it')}.`,
      ];
    return [
      this.isWithheld && `${name} was not read: its first values are unusable.`,
      this.resumedAfter !== undefined && `${name} was not read up to line ${this.resumedAfter}, where it was unusable.`,
      this.staysUnderOne &&
        `${name} never passes 1, and is read as percent; if it is a ratio, add [ratio] to its name.`,
      this.dropped > 0 && `Ignored ${plural(this.dropped, 'unusable value')} of ${name} (${this.firstDropped}).`,
    ].filter((note) => note !== false);
  }

  private get staysUnderOne(): boolean {
    return this.isPercent && !this.unitIsStated && this.fractions > 0 && this.highest <= 1;
  }

  private mayBeRatio(isAtWork: boolean | undefined): boolean {
    const written = (this.mean ?? 0) / this.field.scale;
    if (isAtWork || written >= SURELY_RATIO) return true;
    return isAtWork === undefined && !NAMED_AS_PERCENT.test(this.column.key) && written > LOW_EITHER_WAY;
  }

  private checkPoint(cell: string, field: Field, raw: number): void {
    if (THOUSANDS_OR_DECIMALS.test(cell.replace(/[^\d.]/g, '')) && readField(field, raw * 1000) !== undefined) {
      throw ambiguousMark('point', cell);
    }
  }

  private fieldIn(unit: string): Field | undefined {
    if (this.cellUnit?.unit !== unit) {
      const scale = scaleOf(this.field.reading, unit);
      this.cellUnit = {
        unit,
        bytes: [...Buffer.from(unit)],
        field: scale === undefined ? undefined : { ...this.field, scale },
      };
      this.unitIsStated ||= scale !== undefined;
    }
    return this.cellUnit.field;
  }
}
