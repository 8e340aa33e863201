import { UserError } from '../../../util/errors.js';
import { DAY, HOUR, MINUTE } from '../../../util/time.js';
import { excerpt } from '../excerpt.js';
import { isDigit, type ScannedRow } from './row.js';

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const TIME_OF_DAY = /(?:^|[\sT_,:-])(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?([AP])M)?(?![\d.:])/i;
const LAST_TIME_OF_DAY = /^(.*\d{4}):(\d\d:\d\d:\d\d.*)$/;
const COMPACT = /^((?:19|20)\d\d)-?(\d\d)-?(\d\d)[T_ -]?(\d\d)-?(\d\d)-?(\d\d(?:\.\d+)?Z?)$/;
const ZONE = /^ ?(?:Z|UTC|GMT)?(?: ?([+-])(\d\d):?(\d\d)?)?/i;
const NUMBER = /^\d+(?:[.,]\d+)?(?:e\+?\d+)?$/i;
/** Nanoseconds. A much longer fraction would not fit in a number. */
const LONGEST_FRACTION = 9;
const EARLIEST_EPOCH = 1e8;
const SPREADSHEET_DAYS = { from: 36_526, to: 73_050 };
/** Where a log gives no date, its times count from here. */
export const PLACEHOLDER_TIME = Date.UTC(2001, 0, 15) / 1000;

function dayNumber(year: number, month: number, day: number): number | undefined {
  const date = new Date(Date.UTC(year < 100 ? 2000 + year : year, month - 1, day));
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day ? date.getTime() / 1000 / DAY : undefined;
}

/** The day that a date names, read day first and read month first. They differ only where it is ambiguous. */
function readDate(text: string): [dayFirst: number | undefined, monthFirst: number | undefined] {
  const month = MONTHS.findIndex((name) => text.toLowerCase().includes(name)) + 1;
  const parts = /^\d{8}$/.test(text) ? [text.slice(0, 4), text.slice(4, 6), text.slice(6)] : text.match(/\d+/g);
  if (parts?.length !== (month > 0 ? 2 : 3)) return [undefined, undefined];
  const [a = 0, b = 0, c = 0] = parts.map(Number);
  if (month === 0 && a < 100) return [dayNumber(c, b, a), /^\d+\./.test(text) ? undefined : dayNumber(c, a, b)];
  const day = month === 0 ? dayNumber(a, b, c) : a > 31 ? dayNumber(a, month, b) : dayNumber(b, month, a);
  return [day, day];
}

/** What a timestamp says apart from its seconds. */
interface Minute {
  ofDay: number;
  hasDate: boolean;
  /** How far its zone is ahead of UTC, if it names one. */
  zoneOffset: number | undefined;
}

/** A timestamp whose seconds are at `from` to `to` in its text. The next will most likely differ only there. */
class Pattern {
  /** For each four bytes of the text: a mask of the bits that must stay as they are, and then those bits. */
  private words: number[] | undefined;

  constructor(
    private readonly text: string,
    private readonly from: number,
    private readonly to: number,
    readonly minute: Minute,
    public lastOfDay: number,
  ) {}

  /** The time of day in a cell, if only the digits of its seconds differ from the pattern's. Otherwise NaN. */
  ofDayIn(row: ScannedRow, place: number): number {
    const start = row.from(place);
    if (row.to(place) - start !== this.text.length) return Number.NaN;
    this.words ??= this.maskedWords();
    const { words, from, to } = this;
    const { bytes, words: cell } = row.passage;
    for (let at = 0; at < words.length; at += 2) {
      if ((cell.getInt32(start + 2 * at, true) & (words[at] as number)) !== words[at + 1]) return Number.NaN;
    }
    const tens = bytes[start + from] as number;
    const ones = bytes[start + from + 1] as number;
    if (!isDigit(tens) || !isDigit(ones)) return Number.NaN;
    let digits = 0;
    let divisor = 1;
    for (let at = start + from + 3; at < start + to; at++, divisor *= 10) {
      if (!isDigit(bytes[at] as number)) return Number.NaN;
      digits = 10 * digits + ((bytes[at] as number) - 48);
    }
    const seconds = 10 * (tens - 48) + (ones - 48);
    return seconds > 60 ? Number.NaN : this.minute.ofDay + seconds + digits / divisor;
  }

  private maskedWords(): number[] {
    const { text, from, to } = this;
    const words: number[] = [];
    for (let first = 0; first < text.length; first += 4) {
      let mask = 0;
      let value = 0;
      for (let at = first; at < first + 4 && at < text.length; at++) {
        if (at >= from && at < to && at !== from + 2) continue;
        mask |= 0xff << (8 * (at - first));
        // A scanned row has only ASCII, so it cannot match any other character.
        value |= Math.min(0xff, text.charCodeAt(at)) << (8 * (at - first));
      }
      words.push(mask, value);
    }
    return words;
  }
}

/** Turns one log's timestamps into Unix seconds. It remembers the ones before, for midnight and daylight saving. */
export class Timestamps {
  /** False when only the spacing is real: times of day, elapsed seconds, or a date such as 01/02/2025. */
  dated = true;
  ambiguousDate: string | undefined;
  private lastText: string | undefined;
  private lastTime: number | undefined;
  private pattern: Pattern | undefined;
  private lastDate = '';
  private day = PLACEHOLDER_TIME / DAY;
  private lastReadings: (number | undefined)[] = [];
  private orders = [0, 1];
  private localHour = { wall: Number.NaN, offset: 0 };
  private repeatedHour = 0;

  /** `unitSeconds` is the unit that the header gives to a numeric time. */
  constructor(private readonly unitSeconds?: number) {}

  read(text: string): number | undefined {
    if (text === this.lastText) return this.lastTime;
    const time = this.readAny(text);
    if (time === undefined) return undefined;
    this.lastText = text;
    this.lastTime = time;
    return time;
  }

  /** Does what `read` does, mostly without making or parsing a string. */
  readCell(row: ScannedRow, place: number): number | undefined {
    const { pattern } = this;
    const ofDay = pattern ? pattern.ofDayIn(row, place) : Number.NaN;
    if (!pattern || Number.isNaN(ofDay)) return this.read(row.cell(place));
    if (ofDay === pattern.lastOfDay) return this.lastTime;
    pattern.lastOfDay = ofDay;
    this.lastText = undefined;
    this.lastTime = this.timeAt(pattern.minute, ofDay);
    return this.lastTime;
  }

  private readAny(text: string): number | undefined {
    this.pattern = undefined;
    if (text.includes(':')) return this.readCalendar(text.replace(LAST_TIME_OF_DAY, '$1 $2'), text);
    if (COMPACT.test(text)) return this.readCalendar(text.replace(COMPACT, '$1-$2-$3 $4:$5:$6'));
    return NUMBER.test(text) ? this.readNumber(text) : undefined;
  }

  private readNumber(text: string): number | undefined {
    const value = Number(text.replace(',', '.'));
    if (this.lastTime === undefined) {
      this.dated = value >= EARLIEST_EPOCH;
      if (/^\d[.,]?\d{0,5}e/i.test(text) && this.dated) {
        throw new UserError(`the time "${text}" was rounded by a spreadsheet; use the log as it was written`);
      }
      if (this.unitSeconds === undefined && value >= SPREADSHEET_DAYS.from && value <= SPREADSHEET_DAYS.to) {
        throw new UserError(
          `the time "${text}" could be seconds or a spreadsheet's days; add [s] or [days] to the column's name`,
        );
      }
    }
    if (!this.dated) return PLACEHOLDER_TIME + value * (this.unitSeconds ?? 1);
    const seconds = value / (value >= 1e17 ? 1e9 : value >= 1e14 ? 1e6 : value >= 1e11 ? 1e3 : 1);
    return seconds >= EARLIEST_EPOCH && seconds < 1e10 ? seconds : undefined;
  }

  /** `original` is the text as it was written, where its seconds stand in the same place. */
  private readCalendar(text: string, original?: string): number | undefined {
    const match = TIME_OF_DAY.exec(text);
    if (!match) return undefined;
    const [written, hours = '', minutes = '', seconds = '0', fraction = '0', half] = match;
    const hour = half ? (Number(hours) % 12) + (half.toUpperCase() === 'P' ? 12 : 0) : Number(hours);
    if (hour > 23 || Number(minutes) > 59 || Number(seconds) > 60) return undefined;
    const after = text.slice(match.index + written.length);
    const [zone = '', sign, zoneHours = 0, zoneMinutes = 0] = (after !== '' && ZONE.exec(after)) || [];
    const date = (text.slice(0, match.index) + after.slice(zone.trimEnd().length)).trim();
    if (date === '' ? this.lastDate !== '' : date !== this.lastDate && !this.turnTo(date)) return undefined;
    const offset = (sign === '-' ? -1 : 1) * (Number(zoneHours) * HOUR + Number(zoneMinutes) * MINUTE);
    const minute = {
      ofDay: hour * HOUR + Number(minutes) * MINUTE,
      hasDate: date !== '',
      zoneOffset: zone.trim() === '' ? undefined : offset,
    };
    const ofDay = minute.ofDay + Number(seconds) + Number(`0.${fraction}`);
    if (original !== undefined && match[3] !== undefined && fraction.length <= LONGEST_FRACTION) {
      const from = match.index + written.indexOf(`${hours}:${minutes}:`) + `${hours}:${minutes}:`.length;
      const to = from + seconds.length + (match[4] === undefined ? 0 : 1 + fraction.length);
      this.pattern = new Pattern(original, from, to, minute, ofDay);
    }
    return this.timeAt(minute, ofDay);
  }

  private timeAt({ hasDate, zoneOffset }: Minute, ofDay: number): number {
    if (!hasDate) return this.onSomeDay(ofDay);
    const wall = this.day * DAY + ofDay;
    return zoneOffset === undefined ? this.fromLocal(wall) : wall - zoneOffset;
  }

  private onSomeDay(ofDay: number): number {
    this.dated = false;
    const time = this.day * DAY + ofDay;
    const days = Math.round(((this.lastTime ?? time) - time) / DAY);
    this.day += days;
    return time + days * DAY;
  }

  /** Moves on to `date`. After an ambiguous date, the next must be one day away, which settles day/month order. */
  private turnTo(date: string): boolean {
    // `ts` and syslog leave out the year. A leap year is assumed, so that 29 February is valid.
    const lacksYear = /^[a-z]{3} +\d\d?$/i.test(date);
    if (lacksYear) this.dated = false;
    const readings = readDate(lacksYear ? `${date} 2004` : date);
    let orders = this.orders.filter((order) => readings[order] !== undefined);
    if (orders.length === 0) return false;
    const step = (order: number): number => (readings[order] ?? 0) - (this.lastReadings[order] ?? 0);
    if (this.lastDate === '' && orders.length === 2 && readings[0] !== readings[1]) {
      [this.dated, this.ambiguousDate] = [false, date];
    }
    if (this.lastDate !== '' && orders.length === 2 && step(0) !== step(1)) {
      orders = orders.filter((order) => Math.abs(step(order)) === 1);
    }
    const [order] = orders;
    if (order === undefined) {
      throw new UserError(`${excerpt(date)} could be day/month or month/day; write the dates as year-month-day`);
    }
    this.day = this.lastDate === '' ? (readings[order] ?? 0) : this.day + step(order);
    [this.lastDate, this.lastReadings, this.orders] = [date, readings, orders];
    return true;
  }

  /** Converts from this machine's time zone. The hour that repeats in autumn is recognised by the step back in time. */
  private fromLocal(wall: number): number {
    const hour = Math.trunc(Math.trunc(wall) / HOUR) * HOUR;
    if (hour !== this.localHour.wall) {
      const local = new Date(new Date(hour * 1000).toISOString().slice(0, -1));
      this.localHour = { wall: hour, offset: this.dated ? local.getTime() / 1000 - hour : 0 };
    }
    const time = wall + this.localHour.offset;
    const step = time + this.repeatedHour - (this.lastTime ?? time);
    const isAnHourBack = step >= -HOUR && step < -HOUR + 2 * MINUTE;
    if (isAnHourBack && wall % DAY < 4 * HOUR && wall % HOUR < 2 * MINUTE) this.repeatedHour += HOUR;
    else if (step >= HOUR && this.repeatedHour > 0) this.repeatedHour -= HOUR;
    return time + this.repeatedHour;
  }
}
